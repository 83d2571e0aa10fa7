// Chosen files, as the argument of an event. Python refuses too large ones by their size alone.
const encoded = (file) => new Promise((done) => {
  const reader = new FileReader();
  reader.onloadend = () => done(reader.result?.split(";base64,")[1] ?? "");
  reader.readAsDataURL(file);
});

export async function takeFiles(input, most) {
  const files = [...input.files];
  const fits = files.reduce((total, file) => total + file.size, 0) <= most;
  const read = files.map(async (file) => ({ name: file.name, size: file.size, data: fits ? await encoded(file) : "" }));
  const argument = JSON.stringify(await Promise.all(read));
  input.value = ""; // so that the same file can be chosen again
  return argument;
}
