// Keeps the address, which is a page's only state. Links and search boxes change it, and the server draws what it says.
{
  const { createElement, useEffect, useLayoutEffect, useRef } = window.React;
  const TYPING_MILLISECONDS = 200;
  let followed = null; // The link that was followed last. Its like gets the focus once the section is redrawn.
  let typing = null; // The filter box that was typed into last, and the timer that will put its text in the address.
  let toldPath = location.pathname; // Dash asks the server for a page whenever it is given a path, even the same one.

  const valueOf = (key) => new URLSearchParams(location.search).get(key);
  const isHere = (url) => url.pathname === location.pathname && `${url.searchParams}` === `${new URLSearchParams(location.search)}`;
  const isLoading = () => document.querySelector("main [data-dash-is-loading=true]") !== null;

  function tellDash() {
    document.body.classList.add("moving");
    const { pathname, search } = location;
    window.dash_clientside.set_props("url", pathname === toldPath ? { search } : { pathname, search });
    toldPath = pathname;
  }

  // Holds the address for the callbacks. Unlike Dash's own Location, it never writes back to the browser's.
  function Address({ setProps }) {
    useLayoutEffect(() => void setProps({ pathname: location.pathname, search: location.search }), []);
    return null;
  }

  function arrive() {
    clearTimeout(typing?.timer);
    typing = null;
    tellDash();
    dispatchEvent(new CustomEvent("navigated"));
  }

  // Goes to an address of the dashboard without loading the page again.
  function open(href) {
    const url = new URL(href, location);
    if (isHere(url)) return;
    const isSamePage = url.pathname === location.pathname;
    const isSameSubject = ["before", "after"].every((key) => url.searchParams.get(key) === valueOf(key));
    if (!isSamePage || !isSameSubject) scrollTo(0, 0);
    if (!isSamePage) {
      followed = null;
      // As after a real load, the keyboard starts from the top of the new page.
      document.querySelector("main").focus({ preventScroll: true });
    }
    history.pushState({}, "", url);
    arrive();
  }

  addEventListener("popstate", arrive);

  // Returns the address with a box's text in it. A list whose filter changes starts again at its first page.
  function filtered(href, box) {
    const url = new URL(href, location);
    if (box.value === (url.searchParams.get(box.name) ?? "")) return url;
    for (const key of [box.name, ...url.searchParams.keys()]) {
      if (key === box.name || key.endsWith("page")) url.searchParams.delete(key);
    }
    if (box.value) url.searchParams.set(box.name, box.value);
    return url;
  }

  // Replaces the address, so that Back does not undo each letter.
  function filterSoon(box) {
    clearTimeout(typing?.timer);
    const apply = () => {
      typing.timer = null;
      history.replaceState({}, "", filtered(location, box));
      tellDash();
    };
    typing = { box, timer: setTimeout(apply, TYPING_MILLISECONDS) };
  }

  document.addEventListener("click", (event) => {
    if (event.target.closest("#skip")) document.querySelector("main").focus();
    const link = event.target.closest("a[href^='/']:not([download], [target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    followed = link;
    // A link that was drawn before the last letter was typed does not have it yet.
    const lacksFilter = typing && (typing.timer || isLoading()) && link.pathname === location.pathname;
    open(lacksFilter && link.closest("main") ? filtered(link.href, typing.box) : link.href);
  });

  // Shows one value of the address. With `opens`, Enter opens that page. Without, it filters this one as one types.
  function SearchBox({ name, label, placeholder, opens }) {
    const box = useRef(null);
    useEffect(() => {
      const show = () => (box.current.value = valueOf(name) ?? "");
      addEventListener("navigated", show);
      return () => removeEventListener("navigated", show);
    }, [name]);

    function onSubmit(event) {
      event.preventDefault();
      if (!opens) return;
      // The runs that are being looked at come along, so that a result can lead back into them.
      const kept = ["before", "after"].filter(valueOf).map((key) => [key, valueOf(key)]);
      open(filtered(`${opens}?${new URLSearchParams(kept)}`, box.current));
    }

    const onInput = opens ? null : () => filterSoon(box.current);
    const texts = { name, placeholder, "aria-label": label, defaultValue: valueOf(name) ?? "" };
    const input = createElement("input", { key: name, ref: box, type: "search", autoComplete: "off", onInput, ...texts });
    return createElement("form", { className: "search", role: "search", onSubmit }, input);
  }

  new MutationObserver(() => {
    const heading = document.querySelector("h1");
    const title = heading ? `${heading.textContent} · shaderdelta` : "shaderdelta";
    if (document.title !== title) document.title = title;
    if (followed && document.activeElement === document.body) {
      const links = [...document.querySelectorAll("main a")];
      const again = links.find((link) => link.href === followed.href && link.textContent === followed.textContent);
      if (again) followed = null;
      again?.focus({ preventScroll: true });
    }
    for (const list of document.querySelectorAll(".pass-list:not([data-scrolled])")) {
      const chosen = list.querySelector(".chosen");
      if (!chosen) continue;
      list.dataset.scrolled = "";
      list.scrollTop = chosen.offsetTop - list.clientHeight / 2;
    }
  }).observe(document.body, { childList: true, characterData: true, subtree: true });

  window.shaderdelta = { ...window.shaderdelta, Address, SearchBox, isLoading, open };
}
