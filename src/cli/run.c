#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/launch/executable.h"
#include "cli/launch/preload.h"
#include "cli/launch/program.h"
#include "cli/launch/run_folder.h"
#include "cli/launch/spare_folder.h"
#include "cli/record/recorder.h"
#include "cli/system.h"
#include "report/console.h"
#include "report/journal.h"
#include "report/offline/budgets.h"
#include "report/offline/run_file.h"

struct run {
    struct cw_run_options *options;
    struct cw_options library; /* as the program will read them */
    char **environment;
    struct cw_rank rank;
    struct cw_run_folder folder;
    struct cw_recorder recorder; /* recording while it has a home */
    struct cw_run_file file;
    char *spare_folder; /* NULL but for root */
    char *gaps[3];
};

#define NOTE(run, ...) ((run)->library.quiet ? (void)0 : cw_say(__VA_ARGS__))

static void give_to_rank(const struct cw_rank *rank, char **path)
{
    g_autofree char *shared = *path;
    *path = shared ? cw_rank_file(rank, shared) : NULL;
}

static bool read_library_options(struct run *run)
{
    char error[PATH_MAX];
    cw_options_clear(&run->library);
    bool good = cw_options_parse(
        &run->library, g_environ_getenv(run->environment, "CUWARDEN_OPTIONS"), error, sizeof error);
    if (!good)
        cw_say("%s", error);
    return good;
}

static bool can_write_log(const char *log_file)
{
    char error[PATH_MAX];
    struct cw_console console;
    bool good = cw_console_open(&console, log_file, false, error, sizeof error);
    cw_console_close(&console);
    if (!good)
        cw_say("%s", error);
    return good;
}

static bool spares_inputs(const struct run *run)
{
    const struct cw_run_options *options = run->options;
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < CW_OUTPUT_COUNT && !error; i++)
        cw_run_may_write(options, &options->outputs.paths[i], &error);
    if (!error)
        cw_run_may_write(options, &options->library[CW_OPTION_log_file], &error);
    if (error)
        cw_say("%s", error->message);
    return !error;
}

/* Every mistake in the options is found now, not by each process once the program is under way. */
static bool prepare_environment(struct run *run)
{
    struct cw_run_options *options = run->options;
    if (!read_library_options(run))
        return false;
    cw_run_options_inherit(options, &run->library);
    for (int i = 0; i < CW_OUTPUT_COUNT; i++)
        if (i != CW_OUTPUT_ctest)
            give_to_rank(&run->rank, &options->outputs.paths[i]);
    give_to_rank(&run->rank, &options->library[CW_OPTION_log_file]);
    if (!cw_outputs_check(&options->outputs))
        return false;
    cw_run_options_export(options, &run->environment);
    if (!read_library_options(run))
        return false;
    if (!run->library.tensors && cw_budgets_need_tensors(options->outputs.policy.budgets)) {
        cw_say("--budget peak-tensor needs --tensors");
        return false;
    }
    if (run->library.nvtx)
        cw_preload_nvtx(&run->environment);
    /* JAX's cache tells nobody of its buffers. This allocator takes each from CUDA. */
    if (run->library.tensors)
        run->environment =
            g_environ_setenv(run->environment, "XLA_PYTHON_CLIENT_ALLOCATOR", "platform", FALSE);
    if (run->library.kernels) {
        /* Otherwise CuPy loads only machine code. */
        run->environment = g_environ_setenv(run->environment, "CUPY_COMPILE_WITH_PTX", "1", FALSE);
        /* A launch's mark takes a second place in its stream's queue, and a full queue blocks. */
        run->environment =
            g_environ_setenv(run->environment, "CUDA_SCALE_LAUNCH_QUEUES", "2x", FALSE);
    }
    return can_write_log(run->library.log_file) && spares_inputs(run) &&
           cw_preload_libraries(&run->environment, &run->library, options->no_gpu);
}

/* Without a trace there is nothing to come back to, unless the user names a folder. */
static bool prepare_folder(struct run *run)
{
    bool made = run->options->folder || run->library.trace
                    ? cw_run_folder_create(&run->folder, run->options->folder, &run->rank)
                    : cw_run_folder_create_temporary(&run->folder);
    if (made)
        cw_preload_option(&run->environment, "folder", run->folder.path);
    return made;
}

/* The relay gets the same layout as the local disk: TRACE, or TRACE/rank-N. */
static char *relay_path(const struct run *run)
{
    const char *path = run->folder.path, *name = strrchr(path, '/');
    if (run->rank.number >= 0 && name != path)
        name = memrchr(path, '/', (size_t)(name - path));
    return g_strcanon(g_strdup(name + 1), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-", '_');
}

static char *start_recorder(struct run *run)
{
    if (!cw_recorder_is_installed())
        return g_strdup("lttng-sessiond was not found (install lttng-tools, or pass --no-trace)");
    g_autofree char *folder = g_build_filename(run->folder.path, "ctf", NULL);
    g_autofree char *remote = relay_path(run);
    struct cw_recording recording = {.folder = folder,
                                     .size_limit = run->options->trace_limit,
                                     .sharers = run->rank.on_host,
                                     .relay = run->file.relay ? &run->options->relay : NULL,
                                     .relay_path = remote};
    char *cause = cw_recorder_start(&run->recorder, &recording);
    if (!cause || !recording.relay)
        return cause;
    /* A job that has waited for its turn should not be lost to a relay that is down. */
    cw_say("%s; recording into %s instead", cause, run->folder.shown);
    g_free(cause);
    recording.relay = NULL;
    run->file.relay = NULL;
    return cw_recorder_start(&run->recorder, &recording);
}

static void start_recording(struct run *run)
{
    g_autofree char *cause = run->library.trace ? start_recorder(run) : NULL;
    if (cause)
        NOTE(run, "checking without a trace: %s", cause);
    run->file.traced = run->recorder.home != NULL;
    if (run->file.traced)
        cw_preload_session(&run->environment, run->recorder.home);
    else
        cw_preload_option(&run->environment, "trace", "0");
}

static bool save(struct run *run)
{
    g_autoptr(GError) error = NULL;
    if (!cw_run_file_write(run->folder.path, &run->file, &error))
        cw_say("%s", error->message);
    return !error;
}

/* Every process of the job may add to the signal log, also one that gives up root. */
static void prepare_for_children(struct run *run)
{
    run->spare_folder = cw_spare_folder_create();
    cw_preload_option(&run->environment, "spare_folder",
                      run->spare_folder ? run->spare_folder : "");
    g_autofree char *log =
        g_build_filename(run->spare_folder ? run->spare_folder : run->folder.path,
                         CW_JOURNAL_FOLDER, CW_SIGNAL_LOG, NULL);
    close(open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    chmod(log, run->spare_folder ? 0622 : 0600);
    run->environment = g_environ_setenv(run->environment, "CUWARDEN_SIGNAL_LOG", log, TRUE);
}

static void gather_journals(struct run *run)
{
    if (run->spare_folder)
        run->gaps[run->gaps[0] != NULL] =
            cw_spare_folder_gather(run->spare_folder, run->folder.path);
    g_clear_pointer(&run->spare_folder, g_free);
}

static void finish_recording(struct run *run, bool survivors)
{
    g_autofree char *cause =
        run->recorder.home ? cw_recorder_finish(&run->recorder, survivors) : NULL;
    if (cause)
        run->gaps[0] =
            g_strdup_printf("Recording stopped early, and the checks went on: %s.", cause);
}

static void explain_obstacle(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct cw_executable executable;
    if (path && cw_executable_read(path, &executable) && executable.obstacle)
        cw_say("%s could not be watched, since %s", command, executable.obstacle);
}

static void supervise(struct run *run, struct cw_program *program)
{
    if (run->recorder.home) {
        cw_recorder_follow(&run->recorder, program->pid);
        cw_program_wait(program, run->recorder.link);
    }
    if (run->recorder.home && !program->ended) {
        finish_recording(run, false);
        NOTE(run, "%s", run->gaps[0]);
        save(run);
    }
    cw_program_wait(program, -1);

    unsigned survivors = cw_program_wait_for_children(program, run->recorder.supervisor,
                                                      run->options->children_seconds);
    finish_recording(run, survivors > 0);
    if (survivors)
        NOTE(run, "not waiting for %u %s that the program left running (see --wait-children)",
             survivors, survivors == 1 ? "process" : "processes");
    bool signalled = WIFSIGNALED(program->status);
    run->file.state = signalled ? CW_RUN_SIGNALLED : CW_RUN_EXITED;
    run->file.code = signalled ? WTERMSIG(program->status) : WEXITSTATUS(program->status);
}

static int conclude(struct run *run)
{
    gather_journals(run);
    bool saved = save(run);
    int verdict =
        cw_outputs_conclude(&run->options->outputs, (const char *[]){run->folder.shown, NULL},
                            run->library.quiet ? NULL : stderr,
                            run->library.log_file ? CW_TELL_BRIEFLY : CW_TELL_CLOSING);
    /* A later report has no budgets, and must not make the run look better than it was. */
    run->file.failed_budgets = run->options->outputs.failed_budgets;
    if (json_array_size(run->file.failed_budgets))
        save(run);
    if (verdict == CW_EXIT_FAILED)
        explain_obstacle(run->options->command[0]);
    if (run->file.state == CW_RUN_SIGNALLED)
        return CW_EXIT_SIGNAL + run->file.code;
    return run->file.code ? run->file.code : saved || verdict ? verdict : CW_EXIT_FAILED;
}

static int abandon(struct run *run, int status)
{
    finish_recording(run, false);
    gather_journals(run);
    cw_run_folder_discard(&run->folder);
    return status;
}

static int record_and_report(struct run *run)
{
    const struct cw_run_options *options = run->options;
    run->file = (struct cw_run_file){.command = options->command,
                                     .standin = options->no_gpu,
                                     .allow_no_cuda = options->outputs.allow_no_cuda,
                                     .level = cw_options_level(&run->library),
                                     .relay = options->relay_text,
                                     .rank = run->rank.number,
                                     .ranks = (int)run->rank.count,
                                     .gaps = run->gaps};
    start_recording(run);
    /* The outputs again, now that the run has files of its own. */
    if (!save(run) || !spares_inputs(run))
        return abandon(run, CW_EXIT_FAILED);
    prepare_for_children(run);

    struct cw_program program;
    int failure = cw_program_start(&program, options->command, run->environment);
    if (failure) {
        cw_say("cannot run %s: %s", options->command[0], g_strerror(failure));
        return abandon(run, failure == ENOENT ? CW_EXIT_NOT_FOUND : CW_EXIT_CANNOT_EXECUTE);
    }
    run->file.program = program.pid;
    save(run);
    supervise(run, &program);
    cw_program_close(&program);
    return conclude(run);
}

int cw_run(struct cw_run_options *options)
{
    struct run run = {.options = options, .environment = g_get_environ()};
    cw_reserve_standard_descriptors();
    run.rank = cw_rank_of(run.environment);
    int status = prepare_environment(&run) && prepare_folder(&run) ? record_and_report(&run)
                                                                   : CW_EXIT_FAILED;
    cw_run_folder_clear(&run.folder);
    cw_options_clear(&run.library);
    g_strfreev(run.environment);
    g_free(run.gaps[0]);
    g_free(run.gaps[1]);
    return status;
}
