"""Scene states that an add-on can disturb, and random mixtures of them. Blender's API only."""

import bpy

from . import rigs


def linked_duplicate(rig, name="Twin"):
    """Another object with the same armature data and the same action."""
    other = rig.copy()
    other.name = name
    other.location.x += 2
    bpy.context.scene.collection.objects.link(other)
    return other


def linked(rig, path):
    """Moves a rig into another file, and links it from there."""
    name = rig.name
    bpy.data.libraries.write(str(path), {rig})
    bpy.data.batch_remove([rig, rig.data, *bpy.data.actions])
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.objects = [name]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    return wanted.objects[0]


def namesake_tracks(rig, solo=None):
    """The rig's action and another, on two NLA tracks of one name."""
    rigs.push_down(rig)
    rigs.push_down(rigs.animate(rig, seed=2, names=rigs.BODY_NAMES))
    tracks = rig.animation_data.nla_tracks
    for track in tracks:
        track.name = "Track"
    if solo is not None:
        tracks[solo].is_solo = True


def tweak(rig):
    """Enters tweak mode on the first strip."""
    tracks = rig.animation_data.nla_tracks
    tracks.active = tracks[0]
    tracks[0].strips[0].select = True
    rig.animation_data.use_tweak_mode = True


def enter_mode(mode, *objects):
    """Selects exactly these objects, makes the first one active, and enters the mode."""
    bpy.context.view_layer.update()  # or it lists no object that was just linked
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.mode_set(mode=mode)


def frame_handler(*_):
    """Its presence makes sampling and baking step through the user's own scene."""


def keyed_properties():
    """Keys a property on each kind of data-block. Returns {kind: (struct, property name)}."""
    data, scene = bpy.data, bpy.context.scene
    light, camera = data.lights.new("Lamp", "POINT"), data.cameras.new("Camera")
    material, mesh = data.materials.new("Paint"), data.meshes.new("Prop")
    scene.world, group = data.worlds.new("Sky"), data.node_groups.new("Group", "ShaderNodeTree")
    if bpy.app.version < (5, 0):
        material.use_nodes = scene.world.use_nodes = True
    material.node_tree.nodes.new("ShaderNodeGroup").node_tree = group
    mesh.from_pydata([(0, 0, 0)], [], [])
    mesh.materials.append(material)
    rigs.add_object("Lamp", light)
    rigs.add_object("Camera", camera)
    prop = rigs.add_object("Prop", mesh)
    prop.shape_key_add()

    def socket(tree):
        return tree.nodes.new("ShaderNodeMath").inputs[0], "default_value"

    properties = {
        "light": (light, "energy"),
        "camera": (camera, "shift_x"),
        "material": (material, "roughness"),
        "material nodes": socket(material.node_tree),
        "node group": socket(group),
        "world": (scene.world.mist_settings, "start"),
        "world nodes": socket(scene.world.node_tree),
        "scene": (scene, "audio_volume"),
        "shape key": (prop.shape_key_add(), "value"),
        "object": (prop, "empty_display_size"),
    }
    for struct, name in properties.values():
        rigs.key(struct, name, {1: 0.1, 20: 0.5})
    return properties


def random_scene(rng, folder):
    """Builds a scene from a `random.Random`. Returns its rig, and a second one to retarget from."""
    scene = bpy.context.scene
    rig = _random_rig(rng, folder)
    source = rigs.animate(rigs.build(name="Source"), seed=7)
    others = [source]
    if not rig.library and rng.random() < 0.4:
        others.append(linked_duplicate(rig))
    properties = keyed_properties() if rng.random() < 0.5 else {}
    if rng.random() < 0.3:
        _keyed_visibility_and_cameras()
    for action in bpy.data.actions:
        action.use_fake_user = rng.random() < 0.2
    if rng.random() < 0.3:
        scene.view_layers.new("Second")
    if rng.random() < 0.4:
        second = bpy.data.scenes.new("Second")
        second.collection.objects.link(rig)
        second.frame_current = 17
        second.view_layers[0].update()  # as if it had been shown
    if rng.random() < 0.5:
        bpy.app.handlers.frame_change_post.append(frame_handler)
    scene.frame_set(rng.randint(1, 9), subframe=rng.choice([0, 0, 0.5]))
    _random_modes(rng, rig, others)
    bpy.context.view_layer.update()
    if rng.random() < 0.8:
        _unkeyed_changes(rng, [rig, *others], properties)
    bpy.context.view_layer.update()
    return rig, source


def _random_rig(rng, folder):
    """A body rig with a random mixture of rotation modes, IK, keys, NLA and library links."""
    rig = rigs.build(rigs.ON_A_ROOT, connect=rng.random() < 0.5, helpers=["Root"])
    for bone in rig.pose.bones:
        bone.rotation_mode = rng.choice(rigs.MODES)
    if rng.random() < 0.2:
        _switchable_ik(rig)
    if rng.random() < 0.1:  # no animation data: its parent moves it
        rig.parent = rigs.add_object("Carrier")
        rigs.key(rig.parent, "location", {1: (0, 0, 0), 20: (0, -1, 0)})
        bpy.context.scene.frame_end = 20
        return rig
    rigs.animate(rig, names=rng.sample(rigs.BODY_NAMES, 10), size=0.3)
    rigs.key(rig.pose.bones["Head"], '["blink"]', {1: 0.0, 20: 1.0})
    if rng.random() < 0.3:
        rigs.key(rig, "location", {1: (0, 0, 0), 20: (1, 0, 0)})
    if rng.random() < 0.2:
        rigs.key(rig.pose.bones["Forearm.L"], "scale", {1: (1, 1, 1), 12: (0, 0, 0)})
    if rng.random() < 0.5:
        _random_nla(rng, rig)
    if rng.random() < 0.2:
        rig = linked(rig, folder / "library.blend")
        if rng.random() < 0.6:
            bpy.context.scene.collection.objects.unlink(rig)
            rig = rig.override_create(remap_local_usages=True)
            bpy.context.scene.collection.objects.link(rig)
    return rig


def _switchable_ik(rig):
    """Gives the left leg an IK constraint, whose influence the property "ik" drives."""
    enter_mode("EDIT", rig)
    handle = rig.data.edit_bones.new("Handle")
    handle.head, handle.tail, handle.use_deform = (0.1, 0, 0.1), (0.1, 0.1, 0.1), False
    bpy.ops.object.mode_set(mode="OBJECT")
    ik = rigs.constrain(rig.pose.bones["Shin.L"], "IK", rig, "Handle", chain_count=2)
    rig["ik"] = 1.0
    rigs.drive(ik, "influence", -1, "ik", ik=("OBJECT", rig, '["ik"]'))


def _random_nla(rng, rig):
    """Pushes the rig's animation into NLA tracks with random solo, blending and tweak mode."""
    bpy.context.scene.frame_end = 20
    animation = rig.animation_data
    namesake_tracks(rig, rng.choice([None, None, 0, 1]))
    first = animation.nla_tracks[0]
    first.strips[0].mute = rng.random() < 0.2 and not first.is_solo
    if rng.random() < 0.6:
        rigs.animate(rig, seed=3, names=["Spine", "Arm.R"])
        animation.action_blend_type = rng.choice(["REPLACE", "COMBINE"])
        animation.action_influence = rng.choice([1, 0.5])
        animation.action_extrapolation = rng.choice(["HOLD", "NOTHING"])
    if rng.random() < 0.3:
        tweak(rig)


def _keyed_visibility_and_cameras():
    """Adds an object that hides itself on frame 12, and markers that switch cameras there."""
    scene = bpy.context.scene
    rigs.key(rigs.add_object("Blinker"), "hide_viewport", {1: False, 12: True})
    for frame in (1, 12):
        camera = rigs.add_object("Shot", bpy.data.cameras.new("Shot"))
        scene.timeline_markers.new("Cut", frame=frame).camera = camera


def _random_modes(rng, rig, others):
    """Randomises the mode, the selection, the active object and the rig's visibility."""
    layer = bpy.context.view_layer
    armatures = [each for each in (rig, *others) if not each.library]
    mode = rng.choice(["OBJECT", "POSE", "EDIT"])
    if mode == "EDIT":
        armatures = [each for each in armatures if not each.data.library]
    enter_mode(mode, *rng.sample(armatures, rng.randint(1, len(armatures))))
    for each in layer.objects:
        each.select_set(rng.random() < 0.6)
    if rng.random() < 0.2:
        layer.objects.active = rng.choice([None, *layer.objects])
    if rng.random() < 0.15:
        rig.data.pose_position = "REST"
    if rng.random() < 0.1:
        rig.hide_set(True)
    if rng.random() < 0.1:
        rig.hide_viewport = True


def _unkeyed_changes(rng, armatures, properties):
    """Changes poses, keyed properties and the camera without keying them."""
    for armature in armatures:
        bones = armature.pose.bones
        for name in rng.sample(rigs.BODY_NAMES, 6):
            bones[name].rotation_quaternion.x += 0.2
            bones[name].rotation_euler.y += 0.2
            bones[name].rotation_axis_angle[0] += 0.2
        bones["Hips"].location.x += 0.1
        bones["Head"]["blink"] = 0.99
        armature.location.y += 0.3
    for struct, name in properties.values():
        setattr(struct, name, 0.9)
    if "Shot.001" in bpy.data.objects:
        bpy.context.scene.camera = bpy.data.objects["Shot.001"]
