// Every page works without this script. It follows a running scan in place, and copies a snippet.

const pollMilliseconds = 1000;

/**
 * Fetches this page again and takes over its changing part, until the page is no longer live.
 * @param {HTMLElement} live
 * @returns {Promise<void>}
 */
async function follow(live) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pollMilliseconds));
    const page = document.hidden ? null : await fetchPage();
    if (!page) {
      continue;
    }
    const fresh = page.querySelector("[data-live] #live");
    if (!fresh) {
      location.reload();
      return;
    }
    // Replacing what has the focus would lose a keyboard user's place.
    if (!fresh.isEqualNode(live) && !live.contains(document.activeElement)) {
      live.replaceChildren(...fresh.childNodes);
    }
  }
}

/**
 * Gives null while the console is busy or restarting.
 * @returns {Promise<Document | null>}
 */
async function fetchPage() {
  try {
    const response = await fetch(location.href);
    const passing = response.status === 429 || response.status >= 500;
    return passing ? null : new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

/**
 * @param {HTMLButtonElement} button
 * @param {HTMLInputElement} field
 */
function offerCopy(button, field) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    field.select();
    try {
      await navigator.clipboard.writeText(field.value);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  });
}

for (const button of document.querySelectorAll("button")) {
  const field = document.getElementById(button.dataset.copy ?? "");
  if (field instanceof HTMLInputElement) {
    offerCopy(button, field);
  }
}

const changing = document.querySelector("[data-live] #live");
if (changing instanceof HTMLElement) {
  void follow(changing);
}
