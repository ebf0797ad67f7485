// The page works without this script. It only saves forms early, and spares some waiting.
"use strict";

// Sends a form as it is filled in, so that a reload loses nothing, and shows the fields that follow.
function keep(form) {
  let sending = false;
  let changed = false;

  async function send() {
    changed = true;
    if (sending) return;
    sending = true;
    try {
      let page = "";
      while (changed) {
        changed = false;
        const fields = [...new FormData(form)].filter(([, value]) => typeof value === "string");
        const body = new URLSearchParams([...fields, ["keep", "yes"]]);
        const keepalive = body.toString().length < 30000; // browsers allow it for small ones only
        page = await (await fetch(location.href, { method: "POST", body, keepalive })).text();
      }
      follow(new DOMParser().parseFromString(page, "text/html"));
    } finally {
      sending = false;
    }
  }

  function follow(page) {
    for (const old of form.querySelectorAll("[data-part]")) {
      const fresh = page.getElementById(old.id);
      if (!fresh || fresh.dataset.part === old.dataset.part) continue;
      const focused = old.contains(document.activeElement);
      old.replaceWith(fresh);
      if (focused) fresh.querySelector("select, input:not([type=hidden])")?.focus();
    }
  }

  form.addEventListener("input", (event) => event.target.type !== "file" && send());
}

async function watch(form) {
  const bar = form.querySelector("progress");
  const doing = form.querySelector("#doing");
  for (;;) {
    const answer = await fetch(form.action).catch(() => null);
    if (!answer) return void (doing.textContent = "Lautum is no longer running. Start it again.");
    const job = answer.ok ? await answer.json() : { finished: true };
    if (form.dataset.sent) return;
    if (job.finished) return location.reload();
    if (doing.textContent !== job.description) doing.textContent = job.description;
    form.querySelector("#seconds").textContent = job.seconds;
    if (job.share === null) bar.removeAttribute("value");
    else bar.value = job.share;
  }
}

function refuseLarge(input) {
  const problem = input.parentElement.querySelector(".problem");
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size + 1000, 0);
    problem.hidden = bytes < Number(input.dataset.most);
    problem.textContent = problem.hidden ? "" : input.dataset.refusal;
    if (!problem.hidden) input.value = "";
  });
}

document.querySelectorAll("form[data-keep]").forEach(keep);
document.querySelectorAll("form[data-progress]").forEach(watch);
document.querySelectorAll("input[type=file]").forEach(refuseLarge);
addEventListener("submit", (event) => {
  event.target.dataset.sent = "yes";
  event.submitter?.classList.add("busy");
});
// A page that the back button restores from memory may show choices that have since changed.
addEventListener("pageshow", (event) => event.persisted && location.reload());
