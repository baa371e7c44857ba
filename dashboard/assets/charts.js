// The components of components/charts.py. Plotly is larger than all other scripts together, so only pages with charts load it.
{
  const { createElement, useEffect, useRef } = window.React;
  const CONFIG = { displayModeBar: false, responsive: true };
  const RETRY_MILLISECONDS = 2000;
  let loading = null;

  // It keeps trying while the server is down, which connection.js reports.
  function loadPlotly(src) {
    return (loading ??= new Promise(function attempt(onload) {
      const script = Object.assign(document.createElement("script"), { src, onload });
      script.onerror = () => setTimeout(() => (script.remove(), attempt(onload)), RETRY_MILLISECONDS);
      document.head.append(script);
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
    const figure = JSON.stringify([data, layout]); // Plotly writes into what it is given, so it gets a copy.
    useEffect(() => {
      const node = box.current;
      loadPlotly(plotly)
        .then(nextTurn)
        .then(() => node.isConnected && window.Plotly.react(node, ...JSON.parse(figure), CONFIG))
        .then((drawn) => drawn && (node.removeAllListeners("plotly_click"), node.on("plotly_click", openPoint)));
    }, [figure]);
    useEffect(() => {
      const node = box.current;
      return () => window.Plotly?.purge(node);
    }, []);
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
