"""A snapshot of the open file, made by walking `bpy.data` and RNA. It uses none of our code."""

import bpy
import numpy as np

_NOT_THE_USERS_DATA = {"window_managers", "screens", "workspaces", "all_ids"}
_SKIPPED = {
    # Blender's bookkeeping, and settings that are large and have nothing to do with animation.
    *("rna_type", "original", "depsgraph", "preview", "is_runtime_data", "use_nodes", "tag"),
    *("id_data", "tool_settings", "keying_sets_all", "cycles", "eevee", "display"),
    *("image_settings", "bake", "ffmpeg"),
    # Links to structs that the walk reaches from their owner.
    *("child", "children", "bone", "group", "channels", "links", "internal_links", "node"),
    *("action_suitable_slots", "active_layer_collection", "collections_all"),
    # The results of evaluation, which go stale on hidden objects. The visible ones are added last.
    *("matrix", "matrix_world", "matrix_local", "matrix_channel", "dimensions", "bound_box"),
    *("error_location", "error_rotation", "execution_time"),
}
_MAX_ITEMS = 200  # longer collections, such as vertices, are only counted
_EVALUATED_ON_POSE_BONES = {"head", "tail", "length"}


def snapshot():
    """Every property of every data-block, as {path: value}."""
    bpy.context.view_layer.update()
    found = {"scene": bpy.context.scene.name, "mode": bpy.context.mode}
    for kind in bpy.data.bl_rna.properties:
        if kind.type == "COLLECTION" and kind.identifier not in _NOT_THE_USERS_DATA:
            for block in getattr(bpy.data, kind.identifier):
                _walk(block, f"{kind.identifier}[{block.name_full}]", found, set())
    for scene in bpy.data.scenes:
        for layer in scene.view_layers:
            path = f"scenes[{scene.name}].{layer.name}"
            found[f"{path}.active"] = _plain(layer.objects.active)
            for each in layer.objects:
                found[f"{path}.selected[{each.name}]"] = each.select_get(view_layer=layer)
                found[f"{path}.hidden[{each.name}]"] = each.hide_get(view_layer=layer)
    return found | _visible_matrices()


def assert_unchanged(before, apart_from=()):
    """Assert that the file is as in a snapshot, except at paths that contain these texts."""
    after, lines = snapshot(), []
    for path in sorted(before.keys() | after.keys()):
        was, now = before.get(path, "absent"), after.get(path, "absent")
        if not _same(was, now) and not any(part in path for part in apart_from):
            lines.append(f"{path}: {was!r:.60} is now {now!r:.60}".replace("\n", ""))
    assert not lines, "\n".join([f"{len(lines)} changes", *lines[:5]])


def _same(a, b):
    """Whether two values are equal: arrays to 1e-4, anything else exactly and in type."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and np.allclose(a, b, atol=1e-4)
    return type(a) is type(b) and a == b


def _visible_matrices():
    """The evaluated matrices of each visible object and its bones, by path."""
    graph, found = bpy.context.evaluated_depsgraph_get(), {}
    for each in bpy.context.view_layer.objects:
        if each.visible_get() and not getattr(each.data, "is_editmode", False):
            shown = each.evaluated_get(graph)
            bones = [bone.matrix for bone in shown.pose.bones] if shown.pose else []
            found[f"objects[{each.name_full}] as shown"] = np.array([shown.matrix_world, *bones])
    return found


def _walk(struct, path, found, ancestors):
    """Add a struct's properties to `found`, recursively. `ancestors` guards against cycles."""
    ancestors = ancestors | {(type(struct), struct.as_pointer())}
    is_pose_bone = isinstance(struct, bpy.types.PoseBone)
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if name in _SKIPPED or (is_pose_bone and name in _EVALUATED_ON_POSE_BONES):
            continue
        value = getattr(struct, name)
        if name == "keyframe_points":
            found[f"{path}.keys"] = [point.co[:] for point in value]
        elif name == "parent":
            found[f"{path}.parent"] = value and value.name
        elif prop.type == "COLLECTION":
            _walk_items(value, f"{path}.{name}", found, ancestors)
        elif prop.type == "POINTER":
            _follow(value, f"{path}.{name}", found, ancestors)
        else:
            found[f"{path}.{name}"] = _plain(value)
    if is_pose_bone or isinstance(struct, bpy.types.ID):
        for name, value in struct.items():
            if name not in struct.bl_rna.properties:
                found[f"{path}[{name!r}]"] = _plain(value)


def _walk_items(collection, path, found, ancestors):
    """Add a collection's length, its active item's name and, if it is short, its items."""
    found[f"{path} count"] = len(collection)
    if len(collection) <= _MAX_ITEMS:
        for number, item in enumerate(collection):
            _follow(item, f"{path}[{number}]", found, ancestors)
    if hasattr(collection, "active"):
        found[f"{path}.active"] = getattr(collection.active, "name", None)


def _follow(struct, path, found, ancestors):
    """Add what a pointer points to: a data-block by its name, any other struct in full."""
    is_block = isinstance(struct, bpy.types.ID) and not struct.is_embedded_data
    if struct is None or is_block:
        found[path] = _plain(struct)
    elif (type(struct), struct.as_pointer()) not in ancestors:
        _walk(struct, path, found, ancestors)


def _plain(value):
    """A property's value as plain Python data, with a data-block as its name."""
    if isinstance(value, bpy.types.ID):
        return value.name_full
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, str | bytes | set) or not hasattr(value, "__len__"):
        return value
    return [_plain(item) for item in value]
