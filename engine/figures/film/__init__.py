"""Pictures that move: keyframes of named shapes, for web/player.js to go between."""
