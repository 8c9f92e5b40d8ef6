// The 3D view: skeletons and robots' shapes over a floor grid, drawn in perspective on a 2D canvas.

const COLOURS = ["#6cb8ff", "#6fdc9b", "#d79bff", "#5fe0e0", "#f2a9c4", "#c9d66f"];
const SEVERITY_COLOURS = { low: "#e6cf5a", medium: "#ff9a3d", high: "#ff5468" };
const CAMERA_DISTANCE = 4.8; // metres from a clip of a person's size, before zooming
const CIRCLE = Array.from({ length: 16 }, (_, n) => [Math.cos((n * Math.PI) / 8), Math.sin((n * Math.PI) / 8)]);

// A typed array from its bytes in base64.
function decodeArray(text, Type) {
  return new Type(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

// A vector turned by a unit quaternion [x, y, z, w].
function rotated([x, y, z, w], [a, b, c]) {
  const u = 2 * (y * c - z * b), v = 2 * (z * a - x * c), t = 2 * (x * b - y * a);
  return [a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u];
}

// The corners of the convex hull of points [x, y], in order (Andrew's monotone chain).
function convexHull(points) {
  const turnsLeft = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
  const half = (sorted) => {
    const chain = [];
    for (const point of sorted) {
      while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(sorted), ...half(sorted.reverse())];
}

// One clip, with the fields that _clip_json in take_view.py writes.
class Clip {
  constructor(packed, number) {
    Object.assign(this, packed);
    this.colour = COLOURS[number % COLOURS.length];
    this.roots = decodeArray(packed.roots, Float32Array);
    this.joints = decodeArray(packed.joints, Int16Array);
    this.shapes = packed.shapes ?? [];
    this.rotations = decodeArray(packed.rotations ?? "", Int16Array);
  }

  // The world positions of the spheres whose hull is one of a robot's shapes.
  shapeCentres(shape, frame, pose) {
    const first = 4 * (frame * this.slots + shape.slot), origin = pose[shape.joint];
    const rotation = Array.from(this.rotations.subarray(first, first + 4), (part) => part / 32767);
    return shape.centres.map((centre) => rotated(rotation, centre).map((value, n) => value + origin[n]));
  }

  frameAt(seconds) {
    return Math.min(Math.round(seconds * this.fps), this.frames - 1);
  }

  // Each joint's world position [x, y, z], in metres.
  pose(frame) {
    return this.parents.map((_, joint) => {
      const first = 3 * (frame * this.parents.length + joint);
      return [0, 1, 2].map((n) => this.roots[3 * frame + n] + this.joints[first + n] * this.unit);
    });
  }

  // Where the camera aims: the middle of the body's bounding box, averaged over a second.
  // A camera that followed the root would hide the root's jumps.
  cameraTarget(frame) {
    const sum = [0, 0, 0];
    let total = 0;
    for (let n = -8; n <= 8; n++) {
      const near = Math.max(0, Math.min(frame + Math.round((n * this.fps) / 16), this.frames - 1));
      const pose = this.pose(near), weight = 9 - Math.abs(n);
      for (const axis of [0, 1, 2]) {
        const values = pose.map((point) => point[axis]);
        sum[axis] += (weight * (Math.min(...values) + Math.max(...values))) / 2;
      }
      total += weight;
    }
    return sum.map((value) => value / total);
  }

  defectsAt(frame) {
    return this.defects.filter((defect) => defect.start <= frame && frame <= defect.end);
  }
}

// The canvas and its orbiting camera.
class View {
  yaw = 0.7;
  pitch = 0.22;
  zoom = 1;

  constructor(canvas, clips) {
    Object.assign(this, { canvas, clips, context: canvas.getContext("2d") });
    this.size = Math.max(...clips.map((clip) => clip.size));
    this.targets = clips.map((clip) => clip.cameraTarget(0));
  }

  // Turns the camera round its target, by angles in radians.
  orbit(across, up) {
    this.yaw -= across;
    this.pitch = Math.max(-0.3, Math.min(this.pitch + up, 1.55));
  }

  zoomBy(factor) {
    this.zoom = Math.max(0.05, Math.min(this.zoom * factor, 12));
  }

  // Draws each clip in its own pane, or all in one if ghosted. With follow, the camera tracks them.
  draw(seconds, ghosted, follow) {
    const { canvas, context, clips } = this, width = canvas.clientWidth, height = canvas.clientHeight;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineCap = "round";
    context.font = "600 13px system-ui, sans-serif";
    if (follow) this.targets = clips.map((clip) => clip.cameraTarget(clip.frameAt(seconds)));
    const panes = ghosted ? [clips] : clips.map((clip) => [clip]);
    const rows = Math.ceil(panes.length / 4), columns = Math.ceil(panes.length / rows);
    panes.forEach((shown, n) => {
      const w = width / columns, h = height / rows;
      context.save();
      context.translate((n % columns) * w, Math.floor(n / columns) * h);
      this.drawPane(shown, this.targets[ghosted ? clips.length - 1 : n], seconds, w - 2, h - 2);
      context.restore();
    });
  }

  // The floor, then each clip's shadow, bones, shapes, defects and captions. All but the last clip are faint.
  drawPane(shown, target, seconds, width, height) {
    const { context } = this;
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    context.fillStyle = "#1e2128";
    context.fill();
    this.camera = { target, width, height, focal: 1.9 * Math.min(height, 1.3 * width) };
    this.drawFloor(target);
    let captionY = 22;
    shown.forEach((clip, n) => {
      const frame = clip.frameAt(seconds), pose = clip.pose(frame);
      const opacity = n < shown.length - 1 ? 0.4 : 1;
      this.drawBones(clip, pose.map(([x, , z]) => [x, 0, z]), "#000000", 0.3 * opacity);
      this.drawBones(clip, pose, clip.colour, opacity);
      const defects = clip.defectsAt(frame);
      this.drawShapes(clip, frame, pose, defects, opacity);
      for (const defect of defects) {
        for (const joint of defect.joints) this.drawRing(pose[joint], SEVERITY_COLOURS[defect.severity]);
      }
      const captions = defects.slice(0, 4).map((defect) => [
        `${defect.kind}, ${defect.size}: ${defect.names.slice(0, 3).join(", ")}`,
        SEVERITY_COLOURS[defect.severity],
      ]);
      for (const [text, colour] of [[clip.label, clip.colour], ...captions]) {
        context.fillStyle = colour;
        context.fillText(text, 14, captionY, width - 28);
        captionY += 18;
      }
    });
  }

  // A world position in camera space: right, up, and distance ahead.
  toCamera(point) {
    const [x, y, z] = point.map((value, axis) => value - this.camera.target[axis]);
    const right = x * Math.cos(this.yaw) - z * Math.sin(this.yaw);
    const near = x * Math.sin(this.yaw) + z * Math.cos(this.yaw);
    const up = y * Math.cos(this.pitch) - near * Math.sin(this.pitch);
    const nearer = y * Math.sin(this.pitch) + near * Math.cos(this.pitch);
    return [right, up, (CAMERA_DISTANCE * this.size) / this.zoom - nearer];
  }

  // A position in camera space as pixels of the pane.
  project([right, up, ahead]) {
    const { width, height, focal } = this.camera;
    return [width / 2 + (focal * right) / ahead, height / 2 - (focal * up) / ahead];
  }

  drawLine(from, to, colour, opacity, thickness) {
    const { context } = this, ends = [this.toCamera(from), this.toCamera(to)];
    if (Math.min(ends[0][2], ends[1][2]) < 0.05 * this.size) return;
    Object.assign(context, { strokeStyle: colour, globalAlpha: opacity, lineWidth: thickness });
    context.beginPath();
    for (const end of ends) context.lineTo(...this.project(end));
    context.stroke();
    context.globalAlpha = 1;
  }

  // A grid at height 0 that fades with distance from the camera's target.
  drawFloor([middleX, , middleZ]) {
    const step = 0.5 * 10 ** Math.round(Math.log10(this.size)), cells = 10;
    for (let a = -cells; a <= cells; a++) {
      for (let b = -cells; b <= cells; b++) {
        const x = (Math.round(middleX / step) + a) * step, z = (Math.round(middleZ / step) + b) * step;
        const opacity = 0.5 * (1 - Math.hypot(x - middleX, z - middleZ) / (cells * step));
        if (opacity <= 0) continue;
        this.drawLine([x, 0, z], [x + step, 0, z], "#8a94a6", opacity, 1);
        this.drawLine([x, 0, z], [x, 0, z + step], "#8a94a6", opacity, 1);
      }
    }
  }

  // The right side is paler than the left.
  drawBones(clip, pose, colour, opacity) {
    const scale = (this.camera.focal * this.zoom) / (CAMERA_DISTANCE * this.size);
    clip.parents.forEach((parent, joint) => {
      if (parent < 0) return;
      const boneLength = Math.hypot(...pose[joint].map((value, axis) => value - pose[parent][axis]));
      const thickness = Math.max(scale * Math.min(0.03 * clip.size, 0.25 * boneLength), 1);
      this.drawLine(pose[parent], pose[joint], colour, opacity, thickness);
      if (clip.sides[joint] < 0 && colour === clip.colour) {
        this.drawLine(pose[parent], pose[joint], "#ffffff", 0.55 * opacity, thickness);
      }
    });
  }

  // A robot's collision shapes, from far to near. Those of a joint with a defect take its colour.
  drawShapes(clip, frame, pose, defects, opacity) {
    const { context } = this;
    const placed = clip.shapes.map((shape) => {
      const centres = clip.shapeCentres(shape, frame, pose).map((centre) => this.toCamera(centre));
      return { shape, centres, ahead: centres.reduce((sum, each) => sum + each[2], 0) / centres.length };
    });
    for (const { shape, centres } of placed.sort((a, b) => b.ahead - a.ahead)) {
      if (centres.some((centre) => centre[2] < 0.05 * this.size)) continue;
      const around = shape.radius ? CIRCLE : [[0, 0]];
      const rim = centres.flatMap(([right, up, ahead]) =>
        around.map(([x, y]) => this.project([right + shape.radius * x, up + shape.radius * y, ahead])),
      );
      const defect = defects.find((each) => each.joints.includes(shape.joint));
      const colour = defect ? SEVERITY_COLOURS[defect.severity] : clip.colour;
      context.beginPath();
      for (const corner of convexHull(rim)) context.lineTo(...corner);
      context.closePath();
      Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 1, globalAlpha: 0.25 * opacity });
      context.fill();
      context.globalAlpha = 0.8 * opacity;
      context.stroke();
    }
    context.globalAlpha = 1;
  }

  // Circles a joint that has a defect.
  drawRing(point, colour) {
    const { context } = this, inCamera = this.toCamera(point);
    if (inCamera[2] <= 0) return;
    Object.assign(context, { strokeStyle: colour, lineWidth: 3 });
    context.beginPath();
    context.arc(...this.project(inCamera), 11, 0, 2 * Math.PI);
    context.stroke();
  }
}
