/* Programs to record: `program HABIT NUMBER...`. It finds the driver as a statically linked CUDA runtime does.
   With -DMODULE it is a library that links to the driver and cuFFT, as a Python module does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#define CHECK(truth) if (!(truth)) fprintf(stderr, "failed: %s\n", #truth), exit(1)

#ifdef MODULE
int cuMemAlloc_v2(uint64_t *, uint64_t), cuMemAllocPitch_v2(uint64_t *, uint64_t *, uint64_t, uint64_t, unsigned);
int cuMemCreate(uint64_t *, uint64_t, int *, uint64_t), cuMemRelease(uint64_t), cuMemUnmap(uint64_t, uint64_t);
int cuMemMap(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
int cuMemSetAccess(uint64_t, uint64_t, void *, size_t), cuMemGetAddressRange_v2(uint64_t *, uint64_t *, uint64_t);
int cufftCreate(int *), cufftPlan3d(int *, int, int, int, int), cufftDestroy(int);

#ifdef STATIC_CUFFT
int cufftExecD2Z(void) { return 0; }
#endif

int transform(int nx, int ny, int nz) {
    int plan;
    CHECK(!cufftPlan3d(&plan, nx, ny, nz, 0x6a));
    return plan;
}

void linked(void) {
    uint64_t address, pitch, pages, work;
    int placement[8] = {1, 0, 1}, plan;
    CHECK(!cuMemAllocPitch_v2(&address, &pitch, 1000, 10, 8));
    CHECK(!cuMemCreate(&pages, 2 << 20, placement, 0) && !cuMemMap(4096, 2 << 20, 0, pages, 0) && !cuMemRelease(pages));
    CHECK(!cufftDestroy(transform(8, 6, 4)));
    CHECK(!cuMemUnmap(4096, 2 << 20));
    int (*make)(int, int, int64_t *, int64_t *, int64_t, int64_t, int, int64_t *, int64_t, int64_t, int, int64_t,
                uint64_t *, int) = dlsym(RTLD_DEFAULT, "cufftXtMakePlanMany");
    int64_t n[] = {64, 32};
    CHECK(make && !cufftCreate(&plan) && !make(plan, 2, n, n, 3, 1, 6, n, 1, 1, 6, 5, &work, 6) && work == 5006);
}

/* As JAX takes its memory. */
void map(uint64_t bytes) {
    uint64_t start = (uint64_t)1 << 50, pages, first, length;
    int placement[8] = {1, 0, 1};
    CHECK(!cuMemCreate(&pages, bytes, placement, 0) && !cuMemMap(start, bytes, 0, pages, 0));
    CHECK(!cuMemSetAccess(start, bytes, NULL, 1) && !cuMemGetAddressRange_v2(&first, &length, start + bytes - 1));
    CHECK(first == start && length == bytes && !cuMemUnmap(start, bytes) && !cuMemRelease(pages));
}

/* cuFFT comes next only for this library, so the loader must be able to tell who asks. */
int finds_next(void) { return dlsym(RTLD_NEXT, "cufftCreate") != NULL; }
#else
static int (*find)(const char *, void *, int, uint64_t, int *), (*allocate)(uint64_t *, uint64_t), (*release)(uint64_t);
static int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);

static uint64_t gpu_malloc(uint64_t bytes) {
    uint64_t address;
    if (allocate(&address, bytes)) puts("out of memory"), exit(9);
    return address;
}

/* It gives 42, if it runs. */
static uint64_t kernel(void) {
    uint64_t result = 0;
    CHECK(!launch(&result, 40, 1, 1, 1, 1, 1, 2, NULL, (void *[]){&result}, NULL));
    return result;
}

static void *in_module(const char *name) {
    void *function = dlsym(dlopen(getenv("MODULE") ?: "libmodule.so", RTLD_LAZY | RTLD_LOCAL), name);
    CHECK(function);
    return function;
}

static void make_fields(uint64_t cells, int count) {
    for (int field = 0; field < count; field++) gpu_malloc(8 * cells);
}

/* Slabs with halos. NUMBER... is the grid and the number of scalars, and nx must be a multiple of $MULTIPLE. */
static void solver(uint64_t nx, uint64_t ny, uint64_t nz, int scalars) {
    uint64_t rank = atoi(getenv("PMI_RANK") ?: "0"), ranks = atoi(getenv("PMI_SIZE") ?: "1");
    uint64_t mine = nz / ranks + (rank < nz % ranks);
    if (nx % atoi(getenv("MULTIPLE") ?: "1")) fputs("nx is not a multiple\n", stderr), exit(2);
    make_fields((nx + 2) * (ny + 2) * (mine + 2), 2);
    gpu_malloc((scalars + 1) * nx * ny * mine);
    ((int (*)(int, int, int))in_module("transform"))(nx, ny, nz);
    for (int step = 0; step < 3; step++) {
        uint64_t faces = gpu_malloc(16 * nx * ny);
        printf("%lu\n", kernel());
        CHECK(!release(faces));
    }
    FILE *checkpoint = fopen("checkpoint", "w");
    CHECK(checkpoint && fputs("new", checkpoint) >= 0 && !fclose(checkpoint));
}

#ifdef OLD_GLIBC
/* Before 2.35 it holds a lock of the loader's, which `fork` does not reset. */
int backtrace(void **addresses, int most) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock), usleep(100), pthread_mutex_unlock(&lock);
    return 0;
}
#endif

static void *churn(void *steps) {
    for (uintptr_t step = 0; step < (uintptr_t)steps; step++) CHECK(!release(gpu_malloc(1000)));
    return NULL;
}

/* Runs the rest of the words as on a kernel that lacks Landlock, and perhaps namespaces too. */
static void on_old_kernel(int has_namespaces, char **words) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 444 /* landlock_create_ruleset */, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, has_namespaces ? 444 : SYS_unshare, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, filter}));
    execv(words[0], words);
}

int main(int count, char **words) {
#define IS(habit) !strcmp(words[1], habit)
    uint64_t n[4] = {0};
    for (int place = 2; place < count && place < 6; place++) n[place - 2] = atoll(words[place]);
    if (IS("old-kernel")) on_old_kernel(n[0], words + 3);
    CHECK(!dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") && dlerror() && !dlsym(dlopen(NULL, RTLD_LAZY), "cufftPlan3d"));
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    CHECK(!dlsym(driver, "cuMemAllocManaged") && dlerror());
    find = dlsym(driver, "cuGetProcAddress_v2");
    CHECK(!dlerror() && !find("cuGetProcAddress", &find, 12000, 0, NULL) && find("cuMemCreate", &launch, 12000, 0, NULL));
    CHECK(!find("cuMemAlloc", &allocate, 3020, 0, NULL) && !find("cuMemFree", &release, 3020, 0, NULL));
    CHECK(!find("cuLaunchKernel", &launch, 4000, 0, NULL));

    if (IS("solver")) solver(n[0], n[1], n[2], n[3]);
    if (IS("take")) gpu_malloc(n[0]);
    if (IS("linked")) {
        ((void (*)(void))in_module("linked"))();
        CHECK(((int (*)(void))in_module("finds_next"))());
    }
    if (IS("map")) ((void (*)(uint64_t))in_module("map"))(n[0] << 20);
    if (IS("streams")) {
        int (*on[2])(uint64_t *, uint64_t, void *);
        CHECK(!find("cuMemAllocAsync", &on[0], 11020, 1, NULL) && !find("cuMemAllocAsync", &on[1], 11020, 2, NULL));
        CHECK(!on[0](n + 1, 100, NULL) && !on[1](n + 1, n[0] ?: 200, NULL));
    }
    if (IS("counted")) gpu_malloc(8 * n[0] * (kernel() + 1));
    if (IS("threads")) {
        pthread_t threads[4];
        for (int thread = 0; thread < 4; thread++) pthread_create(&threads[thread], NULL, churn, (void *)n[0]);
        for (int child = 0, status; child < n[1]; child++) {
            if (!fork()) alarm(60), gpu_malloc(7), exit(0);
            CHECK(wait(&status) > 0 && !status);
        }
        for (int thread = 0; thread < 4; thread++) pthread_join(threads[thread], NULL);
    }
    if (IS("converge")) for (gpu_malloc(n[0]); !kernel(); usleep(10000)) {}
    if (IS("quit")) gpu_malloc(8), _exit(n[0]);
    if (IS("crash")) gpu_malloc(n[0]), raise(SIGKILL);
    if (IS("wait")) gpu_malloc(n[0]), printf("%d\n", getpid()), fflush(stdout), sleep(60);
    if (IS("host")) {
        gpu_malloc(8);
        CHECK(memset(malloc(n[0] << 20), 1, n[0] << 20));
        sleep(n[1]);
    }
    if (IS("steps")) {
        make_fields(1000, 30);
        for (uint64_t step = 0; step < n[0]; step++) {
            for (volatile int work = 0; work < 10000; work++) {}
            kernel();
        }
    }
    return 0;
}
#endif
