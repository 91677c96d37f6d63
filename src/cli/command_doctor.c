/* `cuwarden doctor`: tries each thing that cuwarden relies on, and says how to mend what fails. */
#include <babeltrace2/babeltrace.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/read/ctf.h"
#include "cli/cli.h"
#include "cli/launch/executable.h"
#include "cli/launch/preload.h"
#include "cli/record/lttng_session.h"
#include "cli/record/recorder.h"
#include "cli/system.h"
#include "driver/cupti.h"
#include "report/text.h"
#include "report/words.h"
#include "tracepoints/events.h"

enum verdict {
    WORKS,
    LIMITED, /* cuwarden works, but does less */
    BROKEN
};

struct doctor {
    char *libraries;
    bool broken;
    int driver_version; /* 0 if there is no driver */
};

G_GNUC_PRINTF(5, 6)
static void tell(struct doctor *doctor, enum verdict verdict, const char *subject, const char *fix,
                 const char *format, ...)
{
    static const char *const labels[] = {"ok", "limited", "broken"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("%-8s %-14s ", labels[verdict], subject);
    cw_print_plain(stdout, text);
    putchar('\n');
    if (fix)
        printf("%24s%s\n", "", fix);
    doctor->broken |= verdict == BROKEN;
}

static void check_libraries(struct doctor *doctor)
{
    static const char *const names[] = {CW_PRELOAD,
                                        CW_HEAP_PRELOAD,
                                        CW_PAGES_PRELOAD,
                                        "libcuwarden-core.so",
                                        "libcuwarden-ptx.so",
                                        "libcuwarden-symbols.so",
                                        "libcuwarden-trace.so",
                                        (CW_STANDIN_FOLDER "/libcuda.so.1")};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(doctor->libraries, names[i], NULL);
        if (access(path, R_OK) != 0) {
            tell(doctor, BROKEN, "libraries", "Build or install cuwarden again.", "%s: %s", path,
                 g_strerror(errno));
            return;
        }
    }
    tell(doctor, WORKS, "libraries", NULL, "cuwarden " CUWARDEN_VERSION " in %s",
         doctor->libraries);
}

static void check_driver(struct doctor *doctor)
{
    static const char fix[] = "Install NVIDIA's driver, or give the container a GPU. Until then, "
                              "use `cuwarden run --no-gpu`.";
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) {
        tell(doctor, LIMITED, "CUDA driver", fix, "%s", dlerror());
        return;
    }
    int (*initialise)(unsigned) = dlsym(driver, "cuInit");
    int (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion");
    int (*count_devices)(int *) = dlsym(driver, "cuDeviceGetCount");
    int version = 0, devices = 0;
    if (get_version && get_version(&version) == 0)
        doctor->driver_version = version;
    int status = initialise && get_version && count_devices ? initialise(0) : -1;
    if (status != 0 || count_devices(&devices) != 0 || devices == 0)
        tell(doctor, LIMITED, "CUDA driver", fix, "it finds no GPU (cuInit returned %d)", status);
    else
        tell(doctor, WORKS, "CUDA driver", NULL, "CUDA %d.%d, %s", version / 1000,
             version % 1000 / 10, CW_COUNT((uint64_t)devices, "GPU"));
}

/* In a child, since LTTng reads its environment once, as it is loaded. */
static bool emits_an_event(const struct doctor *doctor, const char *home)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        char **environment = g_get_environ();
        cw_preload_session(&environment, home);
        environ = environment;
        char *path = g_build_filename(doctor->libraries, "libcuwarden-trace.so", NULL);
        void *library = dlopen(path, RTLD_NOW);
        __typeof__(cuwarden_tracer) *tracer = library ? dlsym(library, "cuwarden_tracer") : NULL;
        if (!tracer || !tracer()->enabled())
            _exit(1);
        tracer()->end();
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static char *try_recording(const struct doctor *doctor)
{
    g_autofree char *scratch = cw_make_scratch_folder();
    if (!scratch)
        return g_strdup_printf("cannot create a folder in %s: %s", cw_scratch_root(),
                               g_strerror(errno));
    g_autofree char *folder = g_build_filename(scratch, "ctf", NULL);
    struct cw_recorder recorder;
    char *cause = cw_recorder_start(&recorder, &(struct cw_recording){.folder = folder});
    if (!cause) {
        bool emitted = emits_an_event(doctor, recorder.home);
        cause = cw_recorder_finish(&recorder, false);
        if (!cause && (!emitted || cw_tree_size(folder) == 0))
            cause = g_strdup("a session started, but a test event did not reach its trace");
    }
    cw_tree_remove(scratch);
    return cause;
}

static void check_lttng(struct doctor *doctor)
{
    if (!cw_recorder_is_installed()) {
        tell(doctor, LIMITED, "LTTng", "Install lttng-tools.",
             "lttng-sessiond is not on the PATH, so runs are checked but leave no trace");
        return;
    }
    g_autofree char *cause = try_recording(doctor);
    if (cause)
        tell(doctor, BROKEN, "LTTng",
             "Install lttng-tools and liblttng-ust of one version, or use `run --no-trace`.", "%s",
             cause);
    else
        tell(doctor, WORKS, "LTTng", NULL, "a private session recorded a test event");
}

static void check_babeltrace(struct doctor *doctor)
{
    if (cw_ctf_is_installed())
        tell(doctor, WORKS, "Babeltrace", NULL, "version %u.%u can read traces",
             bt_version_get_major(), bt_version_get_minor());
    else
        tell(doctor, BROKEN, "Babeltrace", "Install babeltrace2, or set BABELTRACE_PLUGIN_PATH.",
             "its ctf plugin is missing, so traces cannot be read");
}

static void check_shared_memory(struct doctor *doctor)
{
    uint64_t space = cw_free_space("/dev/shm");
    unsigned cpus = cw_possible_cpus();
    struct cw_buffers buffers = cw_plan_buffers(cpus, space, 1);
    if (access("/dev/shm", W_OK) != 0)
        tell(doctor, BROKEN, "shared memory", "Mount a tmpfs there, or use `run --no-trace`.",
             "LTTng needs /dev/shm: %s", g_strerror(errno));
    else if (buffers.in_files)
        tell(doctor, LIMITED, "shared memory", "Enlarge it, as with `docker run --shm-size=8g`.",
             "%s in /dev/shm is too little for a job of many processes on %s, so buffers go to "
             "files, which is slower",
             CW_SIZE(space), CW_COUNT(cpus, "CPU"));
    else
        tell(doctor, WORKS, "shared memory", NULL, "each traced process takes %s of /dev/shm",
             CW_SIZE(buffers.process_bytes));
}

static void check_cupti(struct doctor *doctor)
{
    struct cw_cupti_search suitable = {doctor->driver_version, doctor->libraries, dlsym},
                           any = {0, doctor->libraries, dlsym};
    void *library = cw_cupti_open(&suitable);
    Dl_info found;
    if (library && dladdr(dlsym(library, "cuptiSubscribe"), &found))
        tell(doctor, WORKS, "CUPTI", NULL, "%s", found.dli_fname);
    else
        tell(doctor, LIMITED, "CUPTI",
             "Run `pip install nvidia-cuda-cupti` (for CUDA 12, nvidia-cuda-cupti-cu12), put its "
             "folder in LD_LIBRARY_PATH, or link programs with `-cudart shared`.",
             "it %s, so with a static runtime only the driver's calls are checked",
             cw_cupti_open(&any) ? "is too new for the driver" : "was not found");
}

static void tell_link(struct doctor *doctor, const struct cw_executable *program)
{
    switch (program->link) {
    case CW_LINKS_STATIC_RUNTIME:
        tell(doctor, WORKS, "program", "For --no-gpu, link it with `-cudart shared`.",
             "it links the CUDA runtime statically, and its calls are seen through CUPTI");
        break;
    case CW_LINKS_SHARED_RUNTIME:
        tell(doctor, WORKS, "program", NULL, "it links the shared CUDA runtime, %s",
             program->runtime);
        break;
    case CW_LINKS_DRIVER:
        tell(doctor, WORKS, "program", NULL, "it links the CUDA driver alone");
        break;
    case CW_LINKS_NO_CUDA:
        tell(doctor, WORKS, "program", NULL, "%s; whatever it loads or starts is checked",
             program->is_elf ? "it does not link CUDA itself" : "it is a script");
    }
}

static void check_program(struct doctor *doctor, const char *path,
                          const struct cw_executable *program)
{
    if (program->obstacle) {
        tell(doctor, BROKEN, "program", "Build it as an ordinary, dynamically linked program.",
             "nothing can be preloaded into %s: %s", path, program->obstacle);
        return;
    }
    tell_link(doctor, program);
    if (program->link != CW_LINKS_NO_CUDA && !program->has_lines)
        tell(doctor, LIMITED, "line numbers", "Compile it with -g, which costs no speed.",
             "it has no debug information, so findings give no file or line");
}

int cw_command_doctor(int argc, char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new("[PROGRAM]");
    g_option_context_set_summary(
        context, "Says what works on this machine, how PROGRAM links CUDA, and how "
                 "to mend what does not work.\nExits with 1 if something is broken.");
    if (!cw_parse_options(context, &argc, &argv))
        return CW_EXIT_FAILED;
    if (argc > 2)
        return cw_fail("doctor looks at one program, not %d", argc - 1);

    struct cw_executable program;
    g_autofree char *found = argc == 2 ? g_find_program_in_path(argv[1]) : NULL;
    const char *path = found ? found : argv[1];
    if (path && g_file_test(path, G_FILE_TEST_IS_DIR))
        return cw_fail("%s is a folder, not a program", path);
    if (path && !cw_executable_read(path, &program))
        return cw_fail("cannot read %s: %s", path, g_strerror(errno));

    struct doctor doctor = {.libraries = cw_library_folder()};
    check_libraries(&doctor);
    /* This forks, so it comes before anything that starts threads. */
    check_lttng(&doctor);
    check_shared_memory(&doctor);
    check_babeltrace(&doctor);
    check_driver(&doctor);
    check_cupti(&doctor);
    if (path)
        check_program(&doctor, path, &program);
    g_free(doctor.libraries);
    return doctor.broken ? CW_EXIT_FINDINGS : 0;
}
