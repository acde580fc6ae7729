// The page's address holds the open case, the search, the filters, the order and the columns.
const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  // A null or empty value removes its key. With `asStep`, Back undoes the change.
  change(values, { asStep = true } = {}) {
    const next = address.read();
    for (const [key, value] of Object.entries(values)) {
      next.delete(key);
      for (const item of [value].flat()) if (item) next.append(key, item);
    }
    if (String(next) !== String(address.read())) history[asStep ? "pushState" : "replaceState"](null, "", `#${next}`);
  },
  ofCase: (id) => `#${new URLSearchParams({ case: id })}`,
};

// The address is taken, so the links between the parts of the page scroll by themselves.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const part = byId(link.hash.slice(1));
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
    part.scrollIntoView();
  });
}
