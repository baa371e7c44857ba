// Links, forms, polling and the grid's state: the few things that only the browser can do.
{
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  let followed = null; // The link that was followed last. Its like gets the focus once the section is redrawn.

  // Goes to an address of the dashboard without loading the page again.
  function open(href) {
    const url = new URL(href, location);
    if (url.href === location.href) return;
    const isSamePage = url.pathname === location.pathname;
    const isSameSubject = ["before", "after"].every(
      (key) => url.searchParams.get(key) === new URLSearchParams(location.search).get(key),
    );
    if (!isSamePage || !isSameSubject) scrollTo(0, 0);
    if (!isSamePage) {
      followed = null;
      // As after a real load, the keyboard starts from the top of the new page.
      document.querySelector("main").focus({ preventScroll: true });
    }
    document.body.classList.add("moving");
    history.pushState({}, "", url);
    dispatchEvent(new CustomEvent("_dashprivate_pushstate"));
    setProps("message", { children: null });
  }

  addEventListener("popstate", () => document.body.classList.add("moving"));

  document.addEventListener("click", (event) => {
    if (event.target.closest("#message")) setProps("message", { children: null });
    if (event.target.closest("#skip")) document.querySelector("main").focus();
    const link = event.target.closest("a[href^='/']:not([download], [target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    followed = link;
    open(link.href);
  });

  // In the grid, the arrow keys move between cells and not between links.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") setProps("message", { children: null });
    if (event.key !== "Enter" || !event.target.matches(".ag-cell")) return;
    const row = event.target.closest(".ag-row").getAttribute("row-index");
    const links = document.querySelectorAll(`.ag-row[row-index="${row}"] a`);
    links[event.shiftKey ? links.length - 1 : 0]?.click();
  });

  const encoded = (file) =>
    new Promise((resolve, reject) => {
      const reader = Object.assign(new FileReader(), {
        onload: () => resolve([file.name, reader.result.split(",").at(-1)]),
        onerror: reject,
      });
      reader.readAsDataURL(file);
    });

  async function submitAction(form) {
    const fields = Object.fromEntries(new FormData(form));
    for (const input of form.querySelectorAll("[type=file]")) {
      fields[input.name] = Object.fromEntries(await Promise.all([...input.files].map(encoded)));
    }
    setProps("submitted", { data: { ...fields, ...form.dataset, at: Date.now() } });
  }

  function submitSearch(form) {
    const url = new URL(form.dataset.search, location);
    for (const [key, value] of new FormData(form)) if (value.trim()) url.searchParams.set(key, value.trim());
    open(url);
  }

  document.addEventListener("submit", (event) => {
    event.preventDefault();
    (event.target.dataset.action ? submitAction : submitSearch)(event.target);
  });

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
  }).observe(document.body, { childList: true, subtree: true });

  window.shaderdelta = {
    ...window.shaderdelta,
    open,

    tick(count) {
      // A new request would take the place of a slow one, which would then never end.
      const isLoading = document.querySelector(".section[data-dash-is-loading=true]");
      if (document.hidden || isLoading) return window.dash_clientside.no_update;
      document.body.classList.remove("moving");
      if (!document.querySelector(".comparing")) return count;
      // The overview compares more commits each time that it is drawn.
      setProps("changed", { data: Date.now() });
      return window.dash_clientside.no_update;
    },

    // Replaces the URL, so that Back leaves the page instead of undoing each letter typed into the filter.
    keepGridInUrl(request, pagination) {
      if (!request || !location.pathname.endsWith("/compare")) return;
      const sort = request.sortModel[0];
      const values = {
        sort: sort && (sort.sort === "desc" ? "-" : "") + sort.colId,
        filter: request.filterModel.program?.filter,
        page: pagination?.currentPage > 0 && pagination.currentPage + 1,
      };
      const url = new URL(location);
      for (const [key, value] of Object.entries(values)) {
        if (value) url.searchParams.set(key, value);
        else url.searchParams.delete(key);
      }
      history.replaceState({}, "", url);
    },

    reloadRows(gridId) {
      if (!document.querySelector(`#${gridId} .ag-row`)) return;
      const grid = window.dash_ag_grid.getApi(gridId);
      // The grid has been told its last row, and would not look past it.
      grid.setRowCount(Math.max(1, grid.getDisplayedRowCount()), false);
      grid.refreshInfiniteCache();
    },
  };
}
