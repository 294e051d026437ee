// The map. With no tiles, the catalogue's own dots give the city its shape.

import { element } from "./dom.js";

const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const ARROW_PIXELS = 24;
const place = ({ lat, lon }) => [lat, lon];
const icon = (className, size, text = "") => L.divIcon({ className, iconSize: [size, size], html: element("span", {}, text) });

export class VenueMap {
  constructor(container, { onMove, onPick }) {
    this.onPick = onPick;
    this.map = L.map(container, { preferCanvas: true, zoomSnap: 0.5, maxZoom: 19, zoomAnimation: false }).setView([20, 0], 2);
    this.map.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.map);
    const { tiles, credit } = container.dataset;
    // Leaflet takes the credit as markup.
    if (tiles) L.tileLayer(tiles, { maxZoom: 19, attribution: element("span", {}, credit).innerHTML }).addTo(this.map);
    [this.catalogue, this.trail, this.answer] = [0, 1, 2].map(() => L.layerGroup().addTo(this.map));

    const title = "Position. Drag it, or move it with the arrow keys";
    this.you = L.marker([0, 0], { icon: icon("you", 44), draggable: true, zIndexOffset: -1000, title }).addTo(this.map);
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
    if (routeFrom) L.polyline([...routeFrom, ...items].map(place), { color: "#1c2430", weight: 3, opacity: 0.7, interactive: false }).addTo(this.answer);
    this.pins = items.map((item, at) =>
      L.marker(place(item), { icon: icon(`pin ${item.visited ? "known" : "new"}`, 26, `${at + 1}`), zIndexOffset: 10 * (items.length - at), keyboard: false, riseOnHover: true })
        .bindTooltip(element("span", {}, item.name ?? item.venue), { direction: "top", offset: [0, -12] })
        .on("click", () => this.onPick(at))
        .addTo(this.answer),
    );
  }

  // The venue that the answer's venues are like.
  showExample(venue) {
    L.marker(place(venue), { icon: icon("pin example", 30, "★"), zIndexOffset: 500, keyboard: false })
      .bindTooltip(element("span", {}, venue.name ?? venue.id), { direction: "top", offset: [0, -14] })
      .addTo(this.answer);
  }

  point(at) {
    this.pins.forEach((pin, index) => (index === at ? pin.openTooltip() : pin.closeTooltip()));
  }

  // The view stays still while it holds most of the answer, so that changes can be seen.
  frame(places, always) {
    this.map.invalidateSize();
    const seen = places.filter((each) => this.map.getBounds().contains(place(each)));
    if (places.length && (always || seen.length < 0.7 * places.length)) {
      this.map.fitBounds(places.map(place), { paddingTopLeft: [50, 40], paddingBottomRight: [40, 60], maxZoom: 16, animate: false });
    }
  }
}
