// Finding each pin a spot of its own on the screen, as near to its venue as the others allow.

const STEP = 10;
const REACH = 16;
// Every shift on a grid around a point, nearest first.
const offsets = Array.from({ length: 2 * REACH + 1 }, (_, at) => (at - REACH) * STEP);
const SHIFTS = offsets.flatMap((x) => offsets.map((y) => L.point(x, y))).sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y));

export const square = (centre, side) => L.bounds(centre.subtract([side / 2, side / 2]), centre.add([side / 2, side / 2]));

// Points, `obstacles` and `view` are in pixels. Earlier points choose first. One that is out of view, or finds no room, stays.
export function spread(points, side, obstacles, view) {
  const taken = [...obstacles];
  const isFree = (box) => view.contains(box) && !taken.some((other) => other.overlaps(box));
  return points.map((point) => {
    const shift = view.contains(point) && SHIFTS.find((each) => isFree(square(point.add(each), side)));
    if (!shift) return point;
    taken.push(square(point.add(shift), side));
    return point.add(shift);
  });
}
