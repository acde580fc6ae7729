"use strict";
// Text only ever enters the page as text nodes or attribute values, never as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== false && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function shown(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value !== "number") return value;
  if (value && Math.abs(value) < 1e-4) return value.toExponential(1);
  return Math.abs(value) >= 1e4 ? value.toFixed(0) : String(Number(value.toPrecision(4)));
}

// A measure's path may wrap after its dots, and an interval stays on one line.
function wrapped(text) {
  if (/^-?[\d.e+-]+ to -?[\d.e+-]+$/.test(text)) return html("span", { class: "whole" }, text);
  const [, value, interval, rest] = text.match(/^(.* )(\[−?[\d.]+, −?[\d.]+\])(.*)$/) ?? [];
  if (interval) return [value, html("span", { class: "whole" }, interval), rest];
  return /^[a-z]\w*(\.\w+)+$/.test(text) ? text.split(/(?<=\.)/).map((part) => [part, html("wbr")]) : text;
}

// A fold whose content is built when it is first opened.
function fold(attributes, summary, build) {
  const node = html("details", attributes, html("summary", {}, summary));
  node.addEventListener("toggle", () => node.open && node.children.length === 1 && node.append(build()));
  return node;
}
