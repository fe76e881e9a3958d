// Messages go in as text, never as markup.
Shiny.addCustomMessageHandler("mistakes", ({ boxes, stale }) => {
  for (const box of document.querySelectorAll(".design input")) {
    box.classList.toggle("is-invalid", box.id in boxes);
    box.nextElementSibling.textContent = boxes[box.id] ?? "";
  }
  document.getElementById("view").classList.toggle("stale", stale);
  for (const link of document.querySelectorAll(".shiny-download-link, .push")) {
    link.style.visibility = stale ? "hidden" : "";
  }
});

Shiny.addCustomMessageHandler("working", ({ shown, share }) => {
  const bar = document.getElementById("working");
  bar.hidden = !shown;
  bar.querySelector("progress").value = share;
});

// The server would refuse a file that is too large. This says so without sending it.
document.addEventListener("change", (event) => {
  const file = event.target.files?.[0];
  if (file && file.size > event.target.closest("[data-limit]").dataset.limit) {
    event.stopPropagation();
    Shiny.setInputValue("too_large", file.name, { priority: "event" });
    event.target.value = "";
  }
}, true);
