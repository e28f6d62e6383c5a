// Each list of tabs shows one panel at a time. Without this script, all of them show.
for (const list of document.querySelectorAll('[role="tablist"]')) {
  const tabs = [...list.querySelectorAll('[role="tab"]')];
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, at) => {
    tab.addEventListener("click", () => select(tab));
    tab.addEventListener("keydown", (event) => {
      const moves = { ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1 };
      const next = tabs[{ ...moves, Home: 0, End: tabs.length - 1 }[event.key]];
      if (!next || event.altKey || event.metaKey) return;
      event.preventDefault();
      select(next);
      next.focus();
    });
  });
  const first = list.querySelector(".fails") ?? tabs[0];
  select(first);
  if (first) list.scrollTop = first.offsetTop - list.offsetTop - list.clientHeight / 2;
}
