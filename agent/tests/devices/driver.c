/* Stands in for NVIDIA's libraries: two devices, which NVML lists the other way round.
   INIT_STATUS and CONTEXT_STATUS set what those calls return, and BAD_WORD spoils the kernel. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
#define SUCCEEDS(name) int name() { return 0; }
#define GIVES(name, type, value) int name(type *out) { *out = value; return 0; }

int cuInit(unsigned flags) { return setting("INIT_STATUS"); }
GIVES(cuDriverGetVersion, int, 12080)
GIVES(cuDeviceGetCount, int, 2)
GIVES(cuDeviceTotalMem_v2, size_t, (size_t)8 << 30)
GIVES(cuDeviceCanAccessPeer, int, 1)
GIVES(cuDeviceGetP2PAttribute, int, 1)
GIVES(cuCtxGetLimit, size_t, 1024)
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Stand-in\033[2J"); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, 0xa0 + device, 16); return 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) { snprintf(id, size, "0009:0%d:00.0", device); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? 9 : attribute == 16 ? 132 : attribute == 83;
    return attribute == 133;
}
int cuDevicePrimaryCtxRetain(void **context, int device) {
    fputs("context\n", stderr);
    *context = context;
    return device == 1 ? setting("CONTEXT_STATUS") : 0;
}
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = (size_t)7 << 30; *total = (size_t)8 << 30; return 0; }
int cuDeviceGetDefaultMemPool() { return 801; }
int cuMemAlloc_v2(void **address, size_t size) { *address = malloc(size); return 0; }
int cuMemFree_v2(void *address) { free(address); return 0; }
int cuMemsetD8_v2(void *address, unsigned char value, size_t size) { memset(address, value, size); return 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuModuleLoadData(void **module, char *text) { *module = text; return 0; }
int cuModuleGetFunction(void **kernel, char *text, char *name) { *kernel = text; return strstr(text, name) ? 0 : 500; }
int cuLaunchKernel(void *kernel, unsigned blocks, unsigned by, unsigned bz, unsigned threads, unsigned ty, unsigned tz,
                   unsigned shared, void *stream, void **arguments, void **extra) {
    uint32_t *words = *(uint32_t **)arguments[0];
    for (uint32_t i = 0; i < blocks * threads; i++) words[i] = i * *(uint32_t *)arguments[1];
    words[7] ^= setting("BAD_WORD");
    return 0;
}
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuModuleUnload)

int cufftGetProperty(int part, int *value) { *value = part ? 3 : 11; return 0; }
GIVES(ncclGetVersion, int, 22803)

SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlShutdown)
GIVES(nvmlDeviceGetCount_v2, unsigned, 3)
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "470.1"); return 0; }
/* The first is another job's, as under device cgroups. */
int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *handle) { *handle = index; return index ? 0 : 4; }
int nvmlDeviceGetUUID(uintptr_t handle, char *text, unsigned size) {
    snprintf(text, size, "GPU-a?a?a?a?-a?a?-a?a?-a?a?-a?a?a?a?a?a?");
    for (; *text; text++) if (*text == '?') *text = '2' - handle;
    return 0;
}
int nvmlDeviceGetMemoryInfo(uintptr_t handle, uint64_t *info) {
    info[0] = 8ull << 30, info[2] = (uint64_t)handle << 30, info[1] = info[0] - info[2];
    return 0;
}
