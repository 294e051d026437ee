// The map. With no tiles, the catalogue's own dots give the city its shape.

import { element } from "./dom.js";
import { spread, square } from "./spread.js";

const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const ARROW_PIXELS = 24;
const POSITION_PIXELS = 44;
// The widest pin.
const PIN_PIXELS = 30;
const OSM_COPYRIGHT = "https://www.openstreetmap.org/copyright";
const place = ({ lat, lon }) => [lat, lon];
const icon = (className, size, text = "") => L.divIcon({ className, iconSize: [size, size], html: element("span", {}, text) });

// Leaflet takes the credit as markup. OpenStreetMap's licence asks for the link.
function creditMarkup(credit) {
  const link = (text) => element("a", { href: OSM_COPYRIGHT, target: "_blank", rel: "noopener" }, text);
  return element("span", {}, credit.split(/(OpenStreetMap)/).map((text, at) => (at % 2 ? link(text) : text))).innerHTML;
}

export class VenueMap {
  // Each a marker and the venue's true place, since the marker may stand aside.
  pins = [];

  constructor(container, { onMove, onPick }) {
    this.onPick = onPick;
    this.map = L.map(container, { preferCanvas: true, zoomSnap: 0.5, maxZoom: 19, zoomAnimation: false }).setView([20, 0], 2);
    this.map.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.map);
    const { tiles, credit } = container.dataset;
    if (tiles) L.tileLayer(tiles, { maxZoom: 19, attribution: creditMarkup(credit) }).addTo(this.map);
    [this.catalogue, this.trail, this.stalks, this.answer] = [0, 1, 2, 3].map(() => L.layerGroup().addTo(this.map));
    this.map.on("moveend", () => this.#spreadPins());
    this.map.on("resize", () => this.#fit(false));

    const title = "Position. Drag it, or move it with the arrow keys";
    this.you = L.marker([0, 0], { icon: icon("you", POSITION_PIXELS), draggable: true, zIndexOffset: -1000, title }).addTo(this.map);
    const moveTo = (latLng) => {
      this.you.setLatLng(latLng);
      onMove({ lat: Math.max(-90, Math.min(90, latLng.lat)), lon: latLng.wrap().lng });
    };
    this.you.on("dragend", () => moveTo(this.you.getLatLng()));
    this.map.on("click", (event) => moveTo(event.latlng));
    this.you.getElement().addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      event.stopPropagation();
      const point = this.map.latLngToContainerPoint(this.you.getLatLng()).add(L.point(ARROWS[event.key]).multiplyBy(ARROW_PIXELS));
      moveTo(this.map.containerPointToLatLng(point));
      this.map.panInside(this.you.getLatLng(), { padding: [30, 30] });
    });
  }

  addToCatalogue(venues) {
    for (const venue of venues) {
      L.circleMarker(place(venue), { radius: 2, stroke: false, fillColor: "#7d8894", fillOpacity: 0.45, interactive: false }).addTo(this.catalogue);
    }
  }

  showPosition(position) {
    this.you.getElement().hidden = !position;
    if (position) this.you.setLatLng(place(position));
  }

  showTrail(venues) {
    this.trail.clearLayers();
    L.polyline(venues.map(place), { color: "#7256b8", weight: 2, dashArray: "2 6", interactive: false }).addTo(this.trail);
    venues.forEach((venue, age) => {
      L.circleMarker(place(venue), { radius: 5, color: "#fff", weight: 1, fillColor: "#7256b8", fillOpacity: 1 - age * 0.08 })
        .bindTooltip(element("span", {}, venue.name ?? venue.id))
        .addTo(this.trail);
    });
  }

  showAnswer(items, routeFrom) {
    this.answer.clearLayers();
    this.stalks.clearLayers();
    this.pins = [];
    if (routeFrom) L.polyline([...routeFrom, ...items].map(place), { color: "#1c2430", weight: 3, opacity: 0.7, interactive: false }).addTo(this.answer);
    items.forEach((item, at) => {
      this.#addPin(item, item.name ?? item.venue, icon(`pin ${item.visited ? "known" : "new"}`, 26, `${at + 1}`)).on("click", () => this.onPick(at));
    });
  }

  // The venue that the answer's venues are like.
  showExample(venue) {
    this.#addPin(venue, venue.name ?? venue.id, icon("pin example", PIN_PIXELS, "★"));
  }

  point(at) {
    this.pins.forEach(({ marker }, index) => (index === at ? marker.openTooltip() : marker.closeTooltip()));
  }

  // The view stays still while it holds the whole answer, so that changes can be seen.
  frame(places, always) {
    this.places = places.map(place);
    this.map.invalidateSize();
    this.#fit(always);
    this.#spreadPins();
  }

  #fit(always) {
    const { x: width, y: height } = this.map.getSize();
    if (!this.places?.length || !height) return;
    const inner = L.bounds([POSITION_PIXELS / 2, POSITION_PIXELS / 2], [width - POSITION_PIXELS / 2, height - POSITION_PIXELS / 2]);
    if (!always && this.places.every((each) => inner.contains(this.map.latLngToContainerPoint(each)))) return;
    // Clear of the zoom buttons, the legend and the scale.
    this.map.fitBounds(this.places, { paddingTopLeft: [68, 48], paddingBottomRight: [36, 48], maxZoom: 16, animate: false });
  }

  #addPin(venue, name, pinIcon) {
    const marker = L.marker(place(venue), { icon: pinIcon, keyboard: false, riseOnHover: true })
      .bindTooltip(element("span", {}, name), { direction: "top", offset: [0, -12] })
      .addTo(this.answer);
    this.pins.push({ marker, home: place(venue) });
    return marker;
  }

  // The position, and whatever lies over the map.
  #obstacles() {
    const container = this.map.getContainer();
    const { x, y } = container.getBoundingClientRect();
    const boxes = [...container.parentElement.querySelectorAll(".leaflet-control, #legend")]
      .map((node) => node.getBoundingClientRect())
      .map(({ left, top, right, bottom }) => L.bounds([left - x, top - y], [right - x, bottom - y]));
    return this.you.getElement().hidden ? boxes : [...boxes, square(this.map.latLngToContainerPoint(this.you.getLatLng()), POSITION_PIXELS)];
  }

  // A pin that has to stand aside is tied to its venue by a stalk.
  #spreadPins() {
    const points = this.pins.map(({ home }) => this.map.latLngToContainerPoint(home));
    const spots = spread(points, PIN_PIXELS, this.#obstacles(), L.bounds([0, 0], this.map.getSize()));
    this.stalks.clearLayers();
    this.pins.forEach(({ marker, home }, at) => {
      const moved = !spots[at].equals(points[at]);
      marker.setLatLng(moved ? this.map.containerPointToLatLng(spots[at]) : home);
      if (!moved) return;
      L.polyline([home, marker.getLatLng()], { color: "#1c2430", weight: 1, interactive: false }).addTo(this.stalks);
      L.circleMarker(home, { radius: 2.5, stroke: false, fillColor: "#1c2430", fillOpacity: 1, interactive: false }).addTo(this.stalks);
    });
  }
}
