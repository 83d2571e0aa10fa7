"""Text to ids and back, behind one interface."""

from .base import Tokenizer
from .bpe import BytePairTokenizer
from .character import CharacterTokenizer
from .word import WordTokenizer

__all__ = ["BytePairTokenizer", "CharacterTokenizer", "Tokenizer", "WordTokenizer"]
