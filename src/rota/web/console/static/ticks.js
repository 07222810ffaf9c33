// Choosing many runs. The form works without this, which only keeps its controls in step.

const form = () => document.getElementById("choosing");
const boxes = () => [...form().querySelectorAll("[name=run]")];

function tickAll(ticked) {
  for (const box of boxes()) box.checked = ticked;
}

function showChoice() {
  const ticked = boxes().filter((box) => box.checked).length;
  const all = document.getElementById("tick-all");
  form().toggleAttribute("data-steady", ticked > 0);
  if (!all) return;
  all.checked = ticked > 0 && ticked === boxes().length;
  all.indeterminate = ticked > 0 && !all.checked;
  form().elements.which.options[0].textContent = ticked ? `The ${ticked} ticked` : "The ticked runs";
}

export function clearTicks() {
  if (!form()?.elements.which) return;
  tickAll(false);
  form().elements.which.value = "ticked";
  showChoice();
}

export function watchTicks() {
  if (!form()) return;
  document.addEventListener("change", ({ target }) => {
    if (target.form !== form()) return;
    const which = form().elements.which;
    if (target === which) {
      tickAll(which.value !== "ticked");
    } else {
      if (target.id === "tick-all") tickAll(target.checked);
      which.value = "ticked";
    }
    showChoice();
  });
  showChoice(); // a browser keeps ticks over a reload
}
