"""Reports whatever else a job or a folder has."""

import re

from rota.definitions.importers.controlm.catalog import FOLDERS, Item
from rota.definitions.importers.controlm.day_rules import DAY_KEYS
from rota.definitions.importers.document import Reason

_TRANSLATED = """
    JOBNAME FOLDER_NAME FOLDER_ORDER_METHOD DATACENTER APPLICATION SUB_APPLICATION DESCRIPTION
    TASKTYPE APPL_TYPE CMDLINE MEMNAME MEMLIB INSTREAM_JCL USE_INSTREAM_JCL NODEID RUN_AS CONFIRM
    RETRO MAXWAIT MAXRERUN INTERVAL CYCLIC IND_CYCLIC CYCLIC_TYPE CYCLIC_TOLERANCE TIMEFROM TIMETO
    CYCLIC_TIMES_SEQUENCE CYCLIC_INTERVAL_SEQUENCE TIMEZONE ACTIVE_FROM ACTIVE_TILL INACTIVE
    ADJUST_COND RULE_BASED_CALENDAR_RELATIONSHIP PRIORITY
"""
# These say who made the job, how it is shown, or how long its records are kept.
_BOOKKEEPING = """
    JOBISN AUTHOR CRITICAL DOCLIB DOCMEM AUTOARCH MAXDAYS MAXRUNS SYSDB CATEGORY JOBS_IN_GROUP TYPE
    LARGE_SIZE JOB_VERSION APPL_VER APPL_FORM CM_VER STAT_CAL IS_CURRENT_VERSION PARENT_FOLDER
    REMOVEATONCE DAYSKEEPINNOTOK PLATFORM MODIFIED LAST_UPLOAD CHECKSUM ENFORCE_VALIDATION
    FOLDER_DSN TABLE_DSN FOLDER_ID TABLE_ID REAL_FOLDER_ID REAL_TABLEID WORKSPACE_ID OPTION FROM PAR
    DUE_OUT DUE_OUT_DAYSOFFSET RETEN_DAYS RETEN_GEN TASK_CLASS PREVENTNCT2 ODATE
    CreatedBy Comment Critical Documentation DocumentationFile DocumentationUrl FolderLibrary
    DaysKeepActiveIfNotOk SiteStandard BusinessFields PathElement ActiveRetentionPolicy Server
"""
_KNOWN = {*_TRANSLATED.split(), *_BOOKKEEPING.split(), *DAY_KEYS}
_KNOWN_FAMILIES = re.compile("CREAT|CHANGE_|VERSION|USED_BY|SITE_STANDARD|BUSINESS_")
_PARTS = {*FOLDERS, "JOB", "VARIABLE", "INCOND", "OUTCOND", "QUANTITATIVE", "CONTROL", "ON"}
_PARTS |= {"SHOUT", "RULE_BASED_CALENDAR", "RULE_BASED_CALENDARS"}
_PARTS |= {"ADDITIONAL_FOLDER_DETAILS", "BUSINESS_PARAMETER"}


def report_the_rest(item: Item) -> None:
    element = item.element
    # A job of another type has settings of its own, and is reviewed for its type.
    is_foreign = element.word("APPL_TYPE") not in ("", "OS", "FILEWATCH") and not item.is_folder
    for key, value in element.attributes.items():
        is_known = key in _KNOWN or _KNOWN_FAMILIES.match(key)
        if not (is_known or is_foreign) and element.is_on(key) and value.strip("+0 "):
            item.doubt(Reason.SETTING, f'`{key}="{value}"` is not translated')
    for child in element.children:
        if child.tag == "UNCONFIRMED":
            item.doubt(Reason.UNCONFIRMED, child["TEXT"], child)
        elif child.tag not in _PARTS:
            item.doubt(Reason.SETTING, f"`{child}` is not translated", child)
