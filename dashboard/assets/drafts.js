// Carries what the user has typed, chosen, focused or unfolded over to the element that a redraw puts in its place.
{
  const KEPT = "main form [name], main details";
  const touched = new Map(); // By identity. An element that has been removed still has its value.
  let focused = null;
  let path = location.pathname;

  // A form's id names its action and its subject. A summary may hold a count that rises.
  const identity = (element) =>
    element.form
      ? `${element.form.getAttribute("id")} ${element.name}`
      : `${element.closest(".section")?.id} ${element.firstChild?.textContent.replace(/[\d,]+/g, "")}`;

  function remember({ type, target }) {
    const element = target.matches("summary") ? target.parentElement : target;
    if (type !== "input") focused = element;
    if (element.matches(KEPT)) touched.set(identity(element), element);
  }

  function carryOver(old, element) {
    if (old.matches("details")) element.open = old.open;
    else if (old.type !== "file") Object.assign(element, { value: old.value, checked: old.checked });
    else Object.assign(element, { files: old.files }).dispatchEvent(new Event("change", { bubbles: true }));
    if (old !== focused || document.activeElement !== document.body) return;
    element.focus({ preventScroll: true });
    if (Number.isInteger(old.selectionStart)) element.setSelectionRange(old.selectionStart, old.selectionEnd);
  }

  for (const type of ["input", "focusin", "pointerdown"]) document.addEventListener(type, remember);

  new MutationObserver(() => {
    if ([...touched.values()].every((element) => element.isConnected)) return;
    for (const element of document.querySelectorAll(KEPT)) {
      const old = touched.get(identity(element));
      if (!old || old.isConnected) continue;
      touched.set(identity(element), element);
      carryOver(old, element);
    }
  }).observe(document.body, { childList: true, subtree: true });

  // What was typed into a form lasts while the user stays on the page, and the rest while the address stays.
  addEventListener("navigated", () => {
    for (const [key, element] of touched) {
      if (path !== location.pathname || !element.form?.matches(".action")) touched.delete(key);
    }
    path = location.pathname;
  });

  function emptyForm(id) {
    for (const key of touched.keys()) if (key.startsWith(`${id} `)) touched.delete(key);
    document.getElementById(id)?.reset();
  }

  window.shaderdelta = { ...window.shaderdelta, emptyForm };
}
