// Pans and zooms the map. The zoom is kept on the root, which a live update leaves alone.

const LEAST = 0.2;
const MOST = 2;
const READABLE = 0.7; // a map begins no smaller than this
const STEP = 1.25;

export function steerMap() {
  const canvas = document.getElementById("canvas");
  if (!canvas) return;
  const root = document.documentElement;
  let zoom = 1;

  // The point under `x` and `y` stays where it is.
  function zoomTo(wanted, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const factor = Math.min(MOST, Math.max(LEAST, wanted)) / zoom;
    const [left, top] = [(canvas.scrollLeft + x) * factor - x, (canvas.scrollTop + y) * factor - y];
    root.style.setProperty("--map-zoom", (zoom *= factor));
    canvas.scrollTo(left, top);
  }

  function fitting() {
    const size = (name) => Number(document.getElementById("map").getAttribute(name));
    return Math.min(1, canvas.clientWidth / size("width"), canvas.clientHeight / size("height"));
  }

  const moves = { in: () => zoomTo(zoom * STEP), out: () => zoomTo(zoom / STEP), fit: () => zoomTo(fitting()) };
  root.classList.add("zooms");
  document.getElementById("zoom").addEventListener("click", (event) => moves[event.target.dataset.zoom]?.());
  canvas.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) moves[{ "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key]]?.();
  });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const frame = canvas.getBoundingClientRect();
    zoomTo(zoom * STEP ** -Math.sign(event.deltaY), event.clientX - frame.left, event.clientY - frame.top);
  }, { passive: false });

  // A finger scrolls it as it does any page, so only a mouse needs this.
  let last = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "mouse" || event.button !== 0 || event.target.closest("a")) return;
    const frame = canvas.getBoundingClientRect();
    const isOnScrollBar = event.clientX - frame.left > canvas.clientWidth || event.clientY - frame.top > canvas.clientHeight;
    last = isOnScrollBar ? null : event;
  });
  addEventListener("pointermove", (event) => {
    if (!last) return;
    canvas.scrollBy(last.clientX - event.clientX, last.clientY - event.clientY);
    last = event;
  });
  addEventListener("pointerup", () => (last = null));

  zoomTo(Math.max(READABLE, fitting()), 0, 0);
  // It begins with what matters in the middle: all of it if that fits, and else its start.
  const wanted = [".found", ".subject", ".box.marked"].map((each) => [...canvas.querySelectorAll(each)]).find((all) => all.length);
  if (wanted) {
    const [first, last, frame] = [wanted[0], wanted.at(-1), canvas].map((each) => each.getBoundingClientRect());
    const width = Math.min(last.right - first.left, frame.width - 40);
    canvas.scrollBy(first.left - frame.left - (frame.width - width) / 2, first.top - frame.top - frame.height / 2);
  }
}
