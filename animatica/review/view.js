// The 3D view: skeletons over a floor grid, drawn in perspective on a 2D canvas.

const COLOURS = ["#6cb8ff", "#6fdc9b", "#d79bff", "#5fe0e0", "#f2a9c4", "#c9d66f"];
const SEVERITY = { low: "#e6cf5a", medium: "#ff9a3d", high: "#ff5468" };

function decoded(text, Type) {
  return new Type(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

class Take {
  constructor(packed, number) {
    Object.assign(this, packed);
    this.colour = COLOURS[number % COLOURS.length];
    this.roots = decoded(packed.roots, Float32Array);
    this.joints = decoded(packed.joints, Int16Array);
  }

  frameAt(seconds) {
    return Math.min(Math.round(seconds * this.fps), this.frames - 1);
  }

  pose(frame) {
    return this.parents.map((_, joint) => {
      const first = 3 * (frame * this.parents.length + joint);
      return [0, 1, 2].map((n) => this.roots[3 * frame + n] + this.joints[first + n] * this.unit);
    });
  }

  // The middle of the body over a second or so: a camera that followed the root would hide its jumps.
  focus(frame) {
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

class View {
  yaw = 0.7;
  pitch = 0.22;
  zoom = 1;

  constructor(canvas, takes) {
    Object.assign(this, { canvas, takes, pen: canvas.getContext("2d") });
    this.size = Math.max(...takes.map((take) => take.size));
    this.targets = takes.map((take) => take.focus(0));
  }

  orbit(across, up) {
    this.yaw -= across;
    this.pitch = Math.max(-0.3, Math.min(this.pitch + up, 1.55));
  }

  approach(factor) {
    this.zoom = Math.max(0.05, Math.min(this.zoom * factor, 12));
  }

  draw(seconds, ghosted, follow) {
    const { canvas, pen, takes } = this, width = canvas.clientWidth, height = canvas.clientHeight;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineCap = "round";
    pen.font = "600 13px system-ui, sans-serif";
    if (follow) this.targets = takes.map((take) => take.focus(take.frameAt(seconds)));
    const panes = ghosted ? [takes] : takes.map((take) => [take]);
    const rows = Math.ceil(panes.length / 4), columns = Math.ceil(panes.length / rows);
    panes.forEach((shown, n) => {
      const w = width / columns, h = height / rows;
      pen.save();
      pen.translate((n % columns) * w, Math.floor(n / columns) * h);
      this.drawPane(shown, this.targets[ghosted ? takes.length - 1 : n], seconds, w - 2, h - 2);
      pen.restore();
    });
  }

  drawPane(shown, target, seconds, width, height) {
    const { pen } = this;
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.clip();
    pen.fillStyle = "#1e2128";
    pen.fill();
    this.camera = { target, width, height, lens: 1.9 * Math.min(height, 1.3 * width) };
    this.drawFloor(target);
    let line = 22;
    shown.forEach((take, n) => {
      const frame = take.frameAt(seconds), pose = take.pose(frame);
      const strength = n < shown.length - 1 ? 0.4 : 1;
      this.drawBones(take, pose.map(([x, , z]) => [x, 0, z]), "#000000", 0.3 * strength);
      this.drawBones(take, pose, take.colour, strength);
      const defects = take.defectsAt(frame);
      for (const defect of defects) {
        for (const joint of defect.joints) this.drawRing(pose[joint], SEVERITY[defect.severity]);
      }
      const captions = defects.slice(0, 4).map((defect) => [
        `${defect.kind}, ${defect.size}: ${defect.names.slice(0, 3).join(", ")}`,
        SEVERITY[defect.severity],
      ]);
      for (const [text, colour] of [[take.label, take.colour], ...captions]) {
        pen.fillStyle = colour;
        pen.fillText(text, 14, line, width - 28);
        line += 18;
      }
    });
  }

  // From the world to the camera: right, up, and distance ahead.
  seen(point) {
    const [x, y, z] = point.map((value, axis) => value - this.camera.target[axis]);
    const right = x * Math.cos(this.yaw) - z * Math.sin(this.yaw);
    const near = x * Math.sin(this.yaw) + z * Math.cos(this.yaw);
    const up = y * Math.cos(this.pitch) - near * Math.sin(this.pitch);
    const nearer = y * Math.sin(this.pitch) + near * Math.cos(this.pitch);
    return [right, up, (4.8 * this.size) / this.zoom - nearer];
  }

  onScreen([right, up, ahead]) {
    const { width, height, lens } = this.camera;
    return [width / 2 + (lens * right) / ahead, height / 2 - (lens * up) / ahead];
  }

  drawLine(from, to, colour, strength, thickness) {
    const { pen } = this, ends = [this.seen(from), this.seen(to)];
    if (Math.min(ends[0][2], ends[1][2]) < 0.05 * this.size) return;
    Object.assign(pen, { strokeStyle: colour, globalAlpha: strength, lineWidth: thickness });
    pen.beginPath();
    for (const end of ends) pen.lineTo(...this.onScreen(end));
    pen.stroke();
    pen.globalAlpha = 1;
  }

  drawFloor([middleX, , middleZ]) {
    const step = 0.5 * 10 ** Math.round(Math.log10(this.size)), reach = 10;
    for (let a = -reach; a <= reach; a++) {
      for (let b = -reach; b <= reach; b++) {
        const x = (Math.round(middleX / step) + a) * step, z = (Math.round(middleZ / step) + b) * step;
        const strength = 0.5 * (1 - Math.hypot(x - middleX, z - middleZ) / (reach * step));
        if (strength <= 0) continue;
        this.drawLine([x, 0, z], [x + step, 0, z], "#8a94a6", strength, 1);
        this.drawLine([x, 0, z], [x, 0, z + step], "#8a94a6", strength, 1);
      }
    }
  }

  // The right side is paler than the left.
  drawBones(take, pose, colour, strength) {
    const scale = (this.camera.lens * this.zoom) / (4.8 * this.size);
    take.parents.forEach((parent, joint) => {
      if (parent < 0) return;
      const long = Math.hypot(...pose[joint].map((value, axis) => value - pose[parent][axis]));
      const thickness = Math.max(scale * Math.min(0.03 * take.size, 0.25 * long), 1);
      this.drawLine(pose[parent], pose[joint], colour, strength, thickness);
      if (take.sides[joint] < 0 && colour === take.colour) {
        this.drawLine(pose[parent], pose[joint], "#ffffff", 0.55 * strength, thickness);
      }
    });
  }

  drawRing(point, colour) {
    const { pen } = this, seen = this.seen(point);
    if (seen[2] <= 0) return;
    Object.assign(pen, { strokeStyle: colour, lineWidth: 3 });
    pen.beginPath();
    pen.arc(...this.onScreen(seen), 11, 0, 2 * Math.PI);
    pen.stroke();
  }
}
