// The components of components/charts.py. Plotly is larger than all other scripts together, so only pages with charts load it.
{
  const { createElement, useEffect, useRef } = window.React;
  const CONFIG = { displayModeBar: false, responsive: true };
  let loading = null;

  function loadPlotly(src) {
    return (loading ??= new Promise((onload, reject) => {
      const onerror = () => {
        loading = null;
        reject(new Error("Plotly could not be loaded"));
      };
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    }));
  }

  // Each chart is drawn in a task of its own, so that the page answers in between.
  const nextTurn = () => new Promise((resolve) => setTimeout(resolve));

  function openPoint({ points }) {
    const href = points.find((point) => point.customdata)?.customdata;
    if (href) window.shaderdelta.open(href);
  }

  function Chart({ data, layout, label, plotly }) {
    const box = useRef(null);
    useEffect(() => {
      const node = box.current;
      loadPlotly(plotly)
        .then(nextTurn)
        .then(() => node.isConnected && window.Plotly.newPlot(node, data, layout, CONFIG))
        .then((drawn) => drawn && node.on("plotly_click", openPoint));
      return () => window.Plotly?.purge(node);
    }, [data, layout]);
    const style = { height: layout.height };
    return createElement("div", { ref: box, className: "chart", style, role: "img", "aria-label": label });
  }

  function Sparkline({ values }) {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const points = values.map((value, index) => [index / (values.length - 1), (high - value) / (high - low)]).join(" ");
    const frame = { className: "sparkline", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true };
    return createElement("svg", frame, createElement("polyline", { points, vectorEffect: "non-scaling-stroke" }));
  }

  // Lets Plotly load while the server is still drawing the page.
  function LoadPlotly({ plotly }) {
    useEffect(() => void loadPlotly(plotly), []);
    return null;
  }

  window.shaderdelta = { ...window.shaderdelta, Chart, LoadPlotly, Sparkline };
}
