// Names and messages come from users' files, so they are only ever set as text.
const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const WHOLE_IMAGE = "0,0,1000000,1000000";
const MOST_CARDS = 300;
let inputs = [];

async function ask(path, options = {}) {
  const token = byId("token").value;
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error.message);
  return answer;
}

async function describe() {
  const model = await ask("model");
  inputs = model.inputs;
  byId("name").textContent = document.title = model.name;
  byId("about").textContent = [`version ${model.version}`, model.recipe, model.classes.join(", ")].filter(Boolean).join(" · ");
  byId("mask-row").hidden = !inputs.includes("mask");
  byId("region-row").hidden = !inputs.includes("region");
  byId("labels-row").hidden = !inputs.includes("labels");
  byId("columns").textContent = model.columns.length ? `with ${model.columns.map((c) => c.name).join(", ")}` : "with their cases, if there are several";
  if (model.volumes) {
    byId("prompt").textContent = "Drop a volume here, or a DICOM series as its files or one ZIP, or click to choose";
    byId("mask-prompt").textContent = "First choose the mask, unless the series comes with its RTSTRUCT or SEG:";
  }
  if (model.channels.length) byId("prompt").textContent = `Drop images with the channels ${model.channels.join(", ")} here, or click to choose them`;
  if (model.by_case) byId("prompt").textContent = "Drop all the images of a case here, or click to choose them";
  if (inputs.includes("rows")) byId("prompt").textContent = "Drop a table here, or click to choose one";
}

// A number gets the decimals that the width of its interval deserves.
function spelled(label, { low, high }) {
  return typeof label === "number" ? label.toFixed(Math.max(0, 2 - Math.floor(Math.log10(high - low || 1)))) : label;
}

function card(answer, version) {
  const article = copyOf("card");
  article.className = answer.status;
  if (answer.picture) Object.assign(article.querySelector("img"), { src: answer.picture, alt: answer.sample, hidden: false });
  article.querySelector(".sample").textContent = `${answer.sample} · version ${version}`;
  const count = answer.count ? ` (${answer.count})` : "";
  const found = answer.counts ? `${answer.count} object${answer.count === 1 ? "" : "s"}` : `${spelled(answer.predicted, answer) ?? "Segmented"}${count}`;
  const label = answer.status === "error" ? "No answer" : found;
  article.querySelector("h2").textContent = answer.status === "unfamiliar" ? `Unfamiliar: ${label}?` : label;
  const deciding = answer.images > 1 && (answer.by_image ? `In ${answer.images} images; the first is shown.` : `Of ${answer.images} images, ${answer.deciding_images[0].image} mattered most.`);
  const decision = answer.rule?.startsWith(answer.decision) ? null : answer.decision && `${answer.decision}.`;
  const interval = answer.coverage && `${Math.round(100 * answer.coverage)}% prediction interval ${spelled(answer.low, answer)} to ${spelled(answer.high, answer)}.`;
  article.querySelector(".message").textContent = [answer.message, interval, decision, answer.rule, deciding].filter(Boolean).join(" ");
  const shares = answer.count && Object.keys(answer.shares ?? {}).length > 1 ? answer.shares : answer.probabilities;
  for (const [name, share] of Object.entries(shares).sort((a, b) => b[1] - a[1]).slice(0, 8)) {
    const row = copyOf("share");
    row.querySelector("span").textContent = answer.counts ? `${name} (${answer.counts[name]})` : name;
    row.querySelector("progress").value = share;
    row.querySelector("output").textContent = share.toFixed(2);
    article.querySelector(".shares").append(row);
  }
  return article;
}

async function send(files) {
  await describe();
  const body = new FormData();
  for (const file of files) {
    body.append("files", file);
    if (inputs.includes("region")) body.append("region", byId("region").value || WHOLE_IMAGE);
  }
  for (const mask of byId("masks").files) body.append("mask", mask);
  for (const table of byId("labels").files) body.append("labels", table);
  const { model, predictions } = await ask("predict?pictures=true", { method: "POST", body });
  byId("answers").prepend(...predictions.slice(0, MOST_CARDS).map((answer) => card(answer, model.version)));
  if (predictions.length > MOST_CARDS) return `Showing the first ${MOST_CARDS} of ${predictions.length} answers.`;
}

async function reporting(work) {
  byId("status").textContent = "Working…";
  byId("status").textContent = (await work().catch((error) => error.message)) ?? "";
}

byId("files").addEventListener("change", ({ target }) => {
  const files = [...target.files];
  target.value = "";
  if (files.length) reporting(() => send(files));
});
byId("token").addEventListener("change", () => reporting(describe));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    const files = kind === "drop" ? [...event.dataTransfer.files] : [];
    if (files.length) reporting(() => send(files));
  });
}
reporting(async () => {
  const health = await ask("health");
  byId("token-row").hidden = !health.needs_token;
  return health.needs_token ? "Enter the token to begin." : describe();
});
