/* Presents an Intel GPU to ANV, for compiling only. It declares libdrm's types itself, so it needs no package. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct drm_device {
    char **nodes;
    int available_nodes, bus_type;
    uint16_t *bus, *ids;
};

enum { RENDER_NODE = 2, DRM_IOCTL_TYPE = 'd', I915 = 0x40 };
enum { GET_PARAM = I915 + 0x06, CREATE = I915 + 0x1b, MAP = I915 + 0x1e, CREATE_CONTEXT = I915 + 0x2d,
       IMPORT_MEMORY = I915 + 0x33, GET_CONTEXT_PARAM = I915 + 0x34, QUERY = I915 + 0x39, CREATE_SYNCOBJ = 0xbf };
enum { PARAM_PERF_REVISION = 54 };

static struct drm_device *the_device(void)
{
    static char *nodes[] = {[RENDER_NODE] = "/dev/null"};
    static uint16_t bus[4], ids[5] = {0x8086};
    static struct drm_device device = {nodes, 1 << RENDER_NODE, 0, bus, ids};
    ids[1] = strtoul(getenv("I915_STUB_PCI_ID"), NULL, 16);
    return &device;
}

int drmGetDevices2(uint32_t flags, struct drm_device **devices, int room)
{
    if (room)
        *devices = the_device();
    return 1;
}

int drmGetDevice2(int fd, uint32_t flags, struct drm_device **device)
{
    *device = the_device();
    return 0;
}

void drmFreeDevice(void *device) {}
void drmFreeDevices(void *devices, int count) {}

int ioctl(int fd, unsigned long request, void *argument)
{
    static uint32_t last_handle;
    uint32_t *words = argument;
    uint64_t *longs = argument;

    if ((request >> 8 & 0xff) != DRM_IOCTL_TYPE)
        return syscall(SYS_ioctl, fd, request, argument);
    switch (request & 0xff) {
    case GET_PARAM: *(int *)longs[1] = words[0] != PARAM_PERF_REVISION; break;
    case GET_CONTEXT_PARAM: longs[2] = 1ull << 48; break;
    case CREATE_CONTEXT:
    case CREATE_SYNCOBJ: words[0] = ++last_handle; break;
    case CREATE: words[2] = ++last_handle; break;
    case IMPORT_MEMORY: words[5] = ++last_handle; break;
    case MAP: longs[3] = (uintptr_t)mmap(NULL, longs[2], PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); break;
    case QUERY: errno = EINVAL; return -1;
    }
    return 0;
}
