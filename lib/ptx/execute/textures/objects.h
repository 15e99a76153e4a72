/* What the instructions for textures and for surfaces have in common. */
#ifndef CUW_PTX_EXECUTE_TEXTURES_OBJECTS_H
#define CUW_PTX_EXECUTE_TEXTURES_OBJECTS_H

#include "ptx/execute/memory/memory.h"
#include "ptx/execute/textures/sampler.h"

/* Caches the object that the previous lane used. It must start zeroed. */
typedef struct {
    uint64_t handle;
    cuw_texture texture;
} cuw_known_object;

/* Looks up the object whose handle is the op's first input. With a geometry, the object must also
 * be of that kind. Returns false if it has stopped the kernel. */
bool cuw_object_find(cuw_running *run, const cuw_op *op, uint32_t lane, bool is_surface,
                     const cuw_geometry *geometry, cuw_known_object *known);

cuw_geometry cuw_take_geometry(cuw_decoder *in);

/* Reads an operand such as [handle, {layer, x, y}]. It becomes an op's three inputs: the handle,
 * then x and y in one value, then z and the layer in another. */
void cuw_read_object_place(cuw_decoder *in, int position, cuw_geometry geometry,
                           cuw_scalar_type coordinate, cuw_val inputs[3]);

#endif
