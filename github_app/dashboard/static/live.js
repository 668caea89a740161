// Keeps a page current. It is patched in place, so focus, scrolling and open folds stay.
"use strict";

const REFRESH_MS = 2000;
const main = document.querySelector("main");
const button = document.getElementById("live");
let paused = false;

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) {
    old.replaceWith(fresh);
  } else if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    patchChildren(old, fresh);
  }
}

function patchChildren(old, fresh) {
  const children = [...fresh.childNodes];
  const named = new Map([...old.children].filter((child) => child.id).map((c) => [c.id, c]));
  children.forEach((child, index) => {
    const here = old.childNodes[index] ?? null;
    const match = child.id ? named.get(child.id) : here?.id ? null : here;
    if (match !== here || !here) old.insertBefore(match ?? child, here);
    if (match) patch(match, child);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function show(state, label) {
  button.hidden = !main.hasAttribute("data-live");
  button.className = state;
  button.textContent = label;
  button.title = paused ? "Resume updates" : "Pause updates";
}

async function refresh() {
  if (!paused && !document.hidden && getSelection().isCollapsed) {
    try {
      const reply = await fetch(location.href);
      // Signed out, or no longer allowed: what is on the page must go too.
      if (reply.status === 401 || reply.status === 404) return location.reload();
      if (!reply.ok) throw new Error(reply.statusText);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!paused) {
        patch(main, page.querySelector("main"));
        show("good", "Live");
      }
    } catch {
      show("waiting", "Reconnecting");
    }
  }
  if (main.hasAttribute("data-live")) setTimeout(refresh, REFRESH_MS);
}

if (main.hasAttribute("data-live")) {
  button.addEventListener("click", () => {
    paused = !paused;
    show(paused ? "quiet" : "good", paused ? "Paused" : "Live");
  });
  show("good", "Live");
  setTimeout(refresh, REFRESH_MS);
}
