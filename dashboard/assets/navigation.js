// The few things that only the browser can do. The pages call these from client-side callbacks.
window.shaderdelta = {
  // Follows a link as dcc.Link does, without loading the page again.
  open(href) {
    window.history.pushState({}, "", href);
    window.dispatchEvent(new CustomEvent("_dashprivate_pushstate"));
  },

  // Replaces the URL, so that Back leaves the page instead of undoing each letter typed into the filter.
  keepGridInUrl(request, pagination) {
    if (!request || window.location.pathname !== "/compare") return;
    const sort = request.sortModel[0];
    const values = {
      sort: sort && (sort.sort === "desc" ? "-" : "") + sort.colId,
      filter: request.filterModel.program?.filter,
      page: pagination?.currentPage > 0 && pagination.currentPage + 1,
    };
    const url = new URL(window.location);
    for (const [key, value] of Object.entries(values)) {
      if (value) url.searchParams.set(key, value);
      else url.searchParams.delete(key);
    }
    window.history.replaceState({}, "", url);
  },

  async reloadRows(gridId) {
    const grid = await window.dash_ag_grid.getApiAsync(gridId);
    // The grid has been told its last row, and would not look past it.
    grid.setRowCount(Math.max(1, grid.getDisplayedRowCount()), false);
    grid.refreshInfiniteCache();
  },
};
