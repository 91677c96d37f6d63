/* For the pytest plugin, which reads the journal between tests. It finds these in the core by name,
 * and ships with it: they are no part of the public interface. */
#include "annotations/scopes.h"
#include "process/findings.h"
#include "process/process.h"

/* A finding's repeats reach only the status file, so this writes that now. Returns the run's
 * folder, or NULL if there is none. */
__attribute__((visibility("default"))) const char *cuwarden_checkpoint(void)
{
    if (cw_process.watching && !cw_process.forked)
        cw_findings_progress();
    return cw_process.options.folder;
}

/* A test that skips or fails may never come to the mistake that it makes on purpose. */
__attribute__((visibility("default"))) void cuwarden_excuse(const char *scope)
{
    if (!cw_process.forked)
        cw_scopes_excuse(scope);
}
