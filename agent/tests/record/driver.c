/* Stands in for the driver, NVML and (with -DCUFFT) cuFFT. The card holds 1 GiB. A context takes 500 MiB, each
   allocation whole pages of 2 MiB, and a kernel's code 6 MiB once it is loaded. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MIB ((uint64_t)1 << 20)

#ifdef CUFFT
int cuMemAlloc_v2(uint64_t *address, uint64_t bytes), cuMemFree_v2(uint64_t address);
static uint64_t tables[64];
static int plans;

int cufftGetProperty(int part, int *value) { *value = part ? 0 : 12; return 0; }
int cufftCreate(int *plan) { *plan = ++plans; return 0; }
int cufftMakePlan3d(int plan, int nx, int ny, int nz, int type, uint64_t *work) {
    *work = 0;
    return cuMemAlloc_v2(&tables[plan], 2304);
}
/* As in cuFFT, one exported function calls another. */
int cufftPlan3d(int *plan, int nx, int ny, int nz, int type) {
    uint64_t work;
    return cufftCreate(plan) || cufftMakePlan3d(*plan, nx, ny, nz, type, &work);
}
int cufftXtMakePlanMany(int plan, int rank, int64_t *n, int64_t *from, int64_t from_stride, int64_t from_distance,
                        int input, int64_t *to, int64_t to_stride, int64_t to_distance, int output, int64_t batch,
                        uint64_t *work, int arithmetic) {
    *work = 1000 * batch + arithmetic;
    return 0;
}
int cufftDestroy(int plan) { return tables[plan] ? cuMemFree_v2(tables[plan]) : 0; }
#else
static _Atomic uint64_t used = 500 * MIB, serial, is_loaded;
static _Thread_local uint64_t mapped, mapped_end;

/* An address or a handle holds its own number of pages. */
int cuMemAlloc_v2(uint64_t *address, uint64_t bytes) {
    uint64_t pages = (bytes + 2 * MIB - 1) / (2 * MIB);
    if (used + pages * 2 * MIB > 1024 * MIB) return 2;
    used += pages * 2 * MIB;
    *address = ++serial << 16 | pages;
    return 0;
}
int cuMemFree_v2(uint64_t address) {
    if (address >> 62) return 1;
    used -= (address & 0xffff) * 2 * MIB;
    return 0;
}
int cuMemAllocPitch_v2(uint64_t *address, uint64_t *pitch, uint64_t width, uint64_t height, unsigned element) {
    *pitch = (width + 511) / 512 * 512;
    return cuMemAlloc_v2(address, *pitch * height);
}
int cuMemAllocAsync(uint64_t *address, uint64_t bytes, void *stream) { return cuMemAlloc_v2(address, bytes); }
int cuMemAllocAsync_ptsz(uint64_t *address, uint64_t bytes, void *stream) {
    puts("per-thread stream");
    return cuMemAlloc_v2(address, bytes);
}
int cuMemCreate(uint64_t *pages, uint64_t bytes, void *placement, uint64_t flags) { return cuMemAlloc_v2(pages, bytes); }
int cuMemAddressReserve(uint64_t *address, uint64_t bytes, uint64_t step, uint64_t hint, uint64_t flags) {
    static _Atomic uint64_t next = (uint64_t)1 << 62;
    *address = atomic_fetch_add(&next, bytes);
    return 0;
}
/* Only a whole block can be mapped, and access be given only to a range with no gap. */
int cuMemMap(uint64_t address, uint64_t bytes, uint64_t offset, uint64_t pages, uint64_t flags) {
    if (bytes != (pages & 0xffff) * 2 * MIB) return 801;
    mapped = address == mapped_end ? mapped + bytes : bytes;
    mapped_end = address + bytes;
    return 0;
}
int cuMemSetAccess(uint64_t address, uint64_t bytes, void *access, size_t count) {
    return address + bytes != mapped_end || bytes > mapped;
}
int cuMemGetAddressRange_v2() { return 500; }
int cuMemUnmap() { return 0; }
int cuMemRelease() { return 0; }
int cuMemGetInfo_v2(uint64_t *free, uint64_t *total) { *total = 1024 * MIB; *free = *total - used; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "NVIDIA H200"); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, 0xa0, 16); return 0; }
int cuFuncLoad(void *kernel) {
    if (!atomic_exchange(&is_loaded, 1)) used += 6 * MIB;
    return 0;
}
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **values, void **extra) {
    *(uint64_t *)values[0] += gx + shared;
    return cuFuncLoad(kernel);
}
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found) {
#define OFFER(text, address) if (!strcmp(name, text)) return *function = (void *)address, 0
    OFFER("cuGetProcAddress", cuGetProcAddress_v2);
    OFFER("cuMemAlloc", cuMemAlloc_v2);
    OFFER("cuMemFree", cuMemFree_v2);
    OFFER("cuMemAllocAsync", (flags == 2 ? cuMemAllocAsync_ptsz : cuMemAllocAsync));
    OFFER("cuLaunchKernel", cuLaunchKernel);
    return 500;
}

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) {
    return strcmp(uuid, "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0") ? 6 : 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, uint64_t (*processes)[3]) {
    processes[0][0] = 1, processes[0][1] = 77 * MIB;
    processes[1][0] = getpid(), processes[1][1] = used;
    *count = 2;
    return 0;
}
#endif
