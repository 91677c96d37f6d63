/* JUnit XML: a test case for each finding and each budget, and two for the run as a whole. */
#include <libxml/tree.h>

#include "report/formats/formats.h"
#include "report/offline/budgets.h"

/* XML 1.0 has no way to write these two, which cw_print_plain lets through. */
static GString *for_xml(const char *printed)
{
    GString *text = g_string_new(printed);
    g_string_replace(text, "\xef\xbf\xbe", "\xef\xbf\xbd", 0);
    g_string_replace(text, "\xef\xbf\xbf", "\xef\xbf\xbd", 0);
    return text;
}

static void set(xmlNode *node, const char *name, const char *value)
{
    g_autofree char *plain = cw_plain_text(value);
    g_autoptr(GString) text = for_xml(plain);
    xmlSetProp(node, BAD_CAST name, BAD_CAST text->str);
}

static void set_number(xmlNode *node, const char *name, uint64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, number);
    set(node, name, digits);
}

struct suite {
    xmlNode *node;
    uint64_t tests, failures;
};

static xmlNode *add_case(struct suite *suite, const char *group, const char *name)
{
    xmlNode *node = xmlNewChild(suite->node, NULL, BAD_CAST "testcase", NULL);
    g_autofree char *class = g_strconcat("cuwarden.", group, NULL);
    set(node, "classname", class);
    set(node, "name", name);
    suite->tests++;
    return node;
}

static void add_outcome(struct suite *suite, xmlNode *test, bool fails, const char *message,
                        const char *body)
{
    g_autoptr(GString) text = for_xml(body);
    xmlNode *node =
        xmlNewTextChild(test, NULL, BAD_CAST(fails ? "failure" : "system-out"), BAD_CAST text->str);
    if (fails)
        set(node, "message", message);
    suite->failures += fails;
}

static void add_findings(struct suite *suite, const struct cw_rendering *rendering)
{
    const json_t *findings = json_object_get(rendering->report, "findings");
    g_autoptr(json_t) uses = json_object();
    CW_EACH (finding, findings) {
        const json_t *frame = cw_frame_to_annotate(finding, rendering->root);
        g_autofree char *site = cw_frame_text(json_object_get(finding, "site"), rendering->root);
        g_autofree char *text = cw_finding_text(rendering, finding);
        g_autoptr(GString) name = g_string_new("");
        g_string_printf(name, "%s at %s", cw_text_at(finding, "rule"), site);
        /* GitLab shows only the first case of each name. */
        cw_add_number(uses, name->str, 1);
        if (cw_number_at(uses, name->str) > 1)
            g_string_append_printf(name, " (%" G_GUINT64_FORMAT ")", cw_number_at(uses, name->str));
        xmlNode *test = add_case(suite, cw_text_at(finding, "rule"), name->str);
        if (cw_number_at(frame, "line")) {
            set(test, "file", cw_path_below(cw_text_at(frame, "file"), rendering->root));
            set_number(test, "line", cw_number_at(frame, "line"));
        }
        add_outcome(suite, test, cw_policy_fails(rendering->policy, finding),
                    cw_text_at(finding, "message"), text);
    }
    if (!json_array_size(findings))
        add_case(suite, "run", "no findings");
}

static void add_completeness(struct suite *suite, const struct cw_rendering *rendering)
{
    xmlNode *test = add_case(suite, "run", "the whole run was checked");
    g_autoptr(GString) gaps = g_string_new("");
    CW_EACH (gap, json_object_get(rendering->report, "gaps")) {
        g_autofree char *plain = cw_plain_text(json_string_value(gap));
        g_string_append_printf(gaps, "%s\n", plain);
    }
    if (gaps->len)
        add_outcome(suite, test,
                    !rendering->policy->allow_incomplete ||
                        !json_array_size(json_object_get(rendering->report, "processes")),
                    "The report is incomplete.", gaps->str);
}

void cw_format_junit(FILE *out, const struct cw_rendering *rendering)
{
    xmlDoc *document = xmlNewDoc(BAD_CAST "1.0");
    document->encoding = xmlStrdup(BAD_CAST "UTF-8");
    xmlNode *root = xmlNewNode(NULL, BAD_CAST "testsuites");
    xmlDocSetRootElement(document, root);
    struct suite suite = {xmlNewChild(root, NULL, BAD_CAST "testsuite", NULL), 0, 0};
    add_findings(&suite, rendering);
    CW_EACH (budget, json_object_get(rendering->report, "budgets")) {
        g_autofree char *text = cw_budget_text(budget);
        add_outcome(&suite, add_case(&suite, "budget", cw_text_at(budget, "name")),
                    cw_policy_fails_budget(rendering->policy, budget), text, text);
    }
    add_completeness(&suite, rendering);
    for (xmlNode *const *node = (xmlNode *[]){root, suite.node, NULL}; *node; node++) {
        set(*node, "name", "cuwarden");
        set_number(*node, "tests", suite.tests);
        set_number(*node, "failures", suite.failures);
        set_number(*node, "errors", 0);
    }
    xmlChar *bytes;
    int size;
    xmlDocDumpFormatMemory(document, &bytes, &size, 1);
    fwrite(bytes, 1, (size_t)size, out);
    xmlFree(bytes);
    xmlFreeDoc(document);
}
