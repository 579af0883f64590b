// The user's text reaches the page through textContent only.
const byId = (id) => document.getElementById(id);
const audit = JSON.parse(byId("data").textContent);
const grouped = (number) => number.toLocaleString("en");

function append(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}
