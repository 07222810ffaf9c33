"""The attributes of a job that the importer knows by name."""

_TRANSLATED = (
    "job_type box_name command machine owner description condition date_conditions days_of_week "
    "start_times start_mins run_calendar exclude_calendar run_window timezone n_retrys "
    "term_run_time max_exit_success success_codes fail_codes std_in_file std_out_file std_err_file "
    "profile envvars shell priority box_success box_failure watch_file watch_file_type "
    "watch_file_min_size watch_interval watch_no_change max_load res_type amount"
)
_ALARM = "Rota raises no such alarm"
_LABEL = "Rota has no such label"
_MAIL = 'to: "mailto://HOST?from=SENDER&to=ADDRESS"'
_FAILURE = f"to hear of it, add `notify: {{on: [failed, unknown], {_MAIL}}}`"
_NOTICE = f"for a message at its end, add `notify: {{on: [succeeded, failed], {_MAIL}}}`"
LATE = f"`notify: {{on: deadline, {_MAIL}}}`"
_DEADLINE = f"for one time of day to end by, add `deadline: HH:MM` and {LATE}"

# Why each is left out. Without these, the same jobs run at the same times.
HARMLESS = {
    **dict.fromkeys(("alarm_if_fail", "alarm_if_terminated"), _FAILURE),
    **dict.fromkeys(("heartbeat_interval", "min_run_alarm"), _ALARM),
    **dict.fromkeys(("max_run_alarm", "must_start_times", "must_complete_times"), _DEADLINE),
    **dict.fromkeys(("group", "application", "job_class", "avg_runtime"), _LABEL),
    **dict.fromkeys(("send_notification", "notification_msg", "notification_id"), _NOTICE),
    **dict.fromkeys(("notification_emailaddress", "service_desk"), _NOTICE),
    "permission": "Rota has no permissions on a job",
    "auto_delete": "a job stays until it leaves its file",
    "job_terminator": "a chain that is killed always kills its calls",
    "ulimit": "put `ulimit` in the command",
    "elevated": "it is for Windows",
    "interactive": "it is for Windows",
}
# Without these, a job may run when it did not. The same is assumed of any unknown attribute.
HARMFUL = {
    "box_terminator": "the other calls of the chain go on after this one fails",
    "auto_hold": "the job would start without being released",
    "status": "the job would run. Take it out if it should not",
    "job_load": "a chain takes no lock",
    "resources": "a chain takes no lock",
    "chk_files": "the job would start whatever space is free",
    "continuous": "a run waits for its file once",
    "watch_file_recursive": "only the folder itself is watched",
}
KNOWN = {*_TRANSLATED.split(), *HARMLESS, *HARMFUL}
