// A notebook runs this once for each result, so running it again must do no harm.

// A slider moves its dendrogram's cut and groups the names again.
document.querySelectorAll(".rankwise .rw-dendrogram input[hidden]").forEach((slider) => {
  const figure = slider.closest("figure");
  const tree = JSON.parse(slider.dataset.tree);
  const list = figure.querySelector(".rw-classes");
  const names = [...list.querySelectorAll("li > span")];

  slider.hidden = false;
  slider.addEventListener("input", () => {
    const threshold = slider.valueAsNumber;
    list.replaceChildren();
    names.forEach((name, place) => {
      if (place === 0 || tree.gaps[place - 1] < threshold - tree.rounding) {
        list.append(document.createElement("li"));
      }
      list.lastChild.append(name);
    });
    const count = list.children.length;
    figure.querySelector("output").value = `${count} ${count === 1 ? "class" : "classes"} at degree ${threshold}`;
    const shift = (threshold - tree.threshold) * tree.unitsPerDegree;
    figure.querySelector(".rw-guide").setAttribute("transform", `translate(${shift})`);
  });
});

// Close measures draw over each other. Pointing at a name in a legend fades the others.
document.querySelectorAll(".rankwise .rw-legend [data-marks]").forEach((key) => {
  const marks = key.closest("figure").querySelectorAll(".rw-area :is(.rw-line, .rw-band, .rw-points)");
  key.onmouseenter = () => marks.forEach((mark) => mark.classList.toggle("rw-faded", !mark.matches(key.dataset.marks)));
  key.onmouseleave = () => marks.forEach((mark) => mark.classList.remove("rw-faded"));
});

// Only the browser knows whether a text fits its three lines, and so needs no "more".
{
  const observer = new ResizeObserver((entries) => {
    const texts = entries.map((entry) => entry.target).filter((text) => !text.closest("details").open);
    const fits = texts.map((text) => text.scrollHeight <= text.clientHeight + 1);
    texts.forEach((text, place) => {
      text.parentElement.classList.toggle("rw-fits", fits[place]);
      text.parentElement.tabIndex = fits[place] ? -1 : 0;
    });
  });
  document.querySelectorAll(".rankwise .rw-more span").forEach((text) => observer.observe(text));
}
document.querySelectorAll(".rankwise .rw-more summary").forEach((summary) => {
  summary.onclick = () => !summary.classList.contains("rw-fits");
});

// Where the clipboard is out of reach, as in some notebooks, the code is selected for the user to copy.
document.querySelectorAll(".rankwise .rw-copy[hidden]").forEach((button) => {
  const code = button.nextElementSibling;
  button.hidden = false;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
});
