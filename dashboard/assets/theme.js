// The theme follows the system's until the user chooses one.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.style.colorScheme = localStorage.getItem("shaderdelta-theme") ?? "";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    root.style.colorScheme = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
    localStorage.setItem("shaderdelta-theme", root.style.colorScheme);
  });
}
