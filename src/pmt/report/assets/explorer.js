// The map of series, and the series that is clicked. Users' text goes only into textContent and fillText.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("points").textContent);
  const unpack = (text, Type) => {
    const raw = atob(text), bytes = new Uint8Array(raw.length);
    for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
    return new Type(bytes.buffer);
  };
  const xy = unpack(data.xy, Uint16Array), codes = unpack(data.codes, Uint16Array);
  const confidence = unpack(data.confidence, Uint8Array), flags = unpack(data.flags, Uint8Array);
  const traces = unpack(data.traces, Uint8Array), ranges = unpack(data.ranges, Float32Array);
  const GIVEN = 1, NOVEL = 2, MISSING = 255, MARGIN = 12;
  const count = codes.length, map = byId("map"), trace = byId("trace");
  const hidden = new Set(), dots = document.createElement("canvas");
  let picked = Math.max(0, flags.findIndex((flag) => flag & GIVEN));

  const x = (i) => MARGIN + (xy[2 * i] / 65535) * (map.clientWidth - 2 * MARGIN);
  const y = (i) => MARGIN + (xy[2 * i + 1] / 65535) * (map.clientHeight - 2 * MARGIN);

  function cleared(canvas, like = canvas) {
    canvas.width = like.clientWidth * devicePixelRatio;
    canvas.height = like.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }

  function circle(pen, left, top, radius) {
    pen.beginPath();
    pen.arc(left, top, radius, 0, 2 * Math.PI);
  }

  // All points are drawn once, off screen; a click only copies that picture.
  function drawDots() {
    const pen = cleared(dots, map), radius = count > 20000 ? 1 : count > 2000 ? 2 : 3.5;
    const width = map.clientWidth - 2 * MARGIN, height = map.clientHeight - 2 * MARGIN;
    const few = flags.filter((flag) => flag & GIVEN).length <= 1000;
    pen.strokeStyle = "#1c2430";
    for (const given of [0, GIVEN]) {
      pen.globalAlpha = given ? 1 : 0.6;
      for (let i = 0; i < count; i++) {
        if ((flags[i] & GIVEN) !== given || hidden.has(codes[i])) continue;
        const left = MARGIN + (xy[2 * i] / 65535) * width, top = MARGIN + (xy[2 * i + 1] / 65535) * height;
        pen.fillStyle = data.colours[codes[i]];
        if (radius === 1 && !(given && few)) {
          pen.fillRect(left - 1, top - 1, 2, 2);
          continue;
        }
        circle(pen, left, top, given && few ? 4.5 : radius);
        pen.fill();
        if (given) pen.stroke();
      }
    }
    pick(picked);
  }

  function pick(i) {
    picked = i;
    const pen = cleared(map);
    if (dots.width) pen.drawImage(dots, 0, 0, map.clientWidth, map.clientHeight);
    pen.lineWidth = 2;
    circle(pen, x(i), y(i), 9);
    pen.stroke();
    const origin = flags[i] & GIVEN ? "given label" : `model-labelled, confidence ${confidence[i]}%`;
    const novelty = flags[i] & NOVEL ? "; unlike any labelled series" : "";
    byId("picked-id").textContent = data.ids[i];
    byId("picked-label").textContent = `${data.classes[codes[i]]} (${origin}${novelty})`;
    drawTrace(i);
  }

  function drawTrace(i) {
    const pen = cleared(trace), width = trace.clientWidth, band = trace.clientHeight / data.channels.length;
    pen.font = "12px system-ui, sans-serif";
    data.channels.forEach((name, channel) => {
      const row = i * data.channels.length + channel, top = channel * band;
      const values = traces.subarray(row * data.points, (row + 1) * data.points);
      const [low, high] = [0, 1].map((end) => +(ranges[2 * row + end] + data.levels[channel]).toPrecision(data.digits[channel]));
      pen.fillStyle = "#566070";
      pen.fillText(Number.isNaN(low) ? `${name}: no values` : `${name}: ${low} to ${high}`, 0, top + 12);
      pen.strokeStyle = data.colours[codes[i]];
      pen.lineWidth = 1.3;
      pen.lineCap = pen.lineJoin = "round";
      pen.beginPath();
      values.forEach((value, at) => {
        if (value === MISSING) return;
        const point = [(at / Math.max(1, data.points - 1)) * width, top + band - 6 - (value / 254) * (band - 24)];
        if (at === 0 || values[at - 1] === MISSING) pen.moveTo(...point);
        pen.lineTo(...point);
      });
      pen.stroke();
    });
  }

  map.addEventListener("click", (event) => {
    const width = (map.clientWidth - 2 * MARGIN) / 65535, height = (map.clientHeight - 2 * MARGIN) / 65535;
    let nearest = picked, least = Infinity;
    for (let i = 0; i < count; i++) {
      const across = MARGIN + xy[2 * i] * width - event.offsetX, down = MARGIN + xy[2 * i + 1] * height - event.offsetY;
      const distance = across * across + down * down;
      if (distance < least && !hidden.has(codes[i])) [nearest, least] = [i, distance];
    }
    pick(nearest);
  });
  map.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step) pick((picked + step + count) % count);
  });
  byId("find").addEventListener("input", ({ target: { value } }) => {
    const exact = data.ids.indexOf(value), found = exact >= 0 ? exact : data.ids.findIndex((id) => id.includes(value));
    if (value && found >= 0) pick(found);
  });
  for (const kind of ["click", "keydown"]) {
    document.addEventListener(kind, (event) => {
      const row = event.target.closest("[data-point]");
      if (!row || (kind === "keydown" && event.key !== "Enter")) return;
      pick(+row.dataset.point);
      trace.scrollIntoView({ block: "nearest" });
    });
  }
  data.classes.forEach((name, code) => {
    const button = byId("legend").appendChild(document.createElement("button"));
    button.textContent = `${name} (${data.counts[code].toLocaleString("en")})`;
    button.style.setProperty("--colour", data.colours[code]);
    button.setAttribute("aria-pressed", true);
    button.addEventListener("click", () => {
      if (!hidden.delete(code)) hidden.add(code);
      button.setAttribute("aria-pressed", !hidden.has(code));
      drawDots();
    });
  });
  new ResizeObserver(drawDots).observe(map);
})();
