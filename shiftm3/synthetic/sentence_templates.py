"""Templates of the text around the findings. The `templates` module describes the syntax."""

REPORT_CLOSINGS = ("Normal ECG", "Borderline ECG", "Abnormal ECG")
# (pattern, replacement) pairs that convert a report statement to a noun phrase.
NOUN_PHRASE_REWRITES = (
    (r"(.*) are nonspecific", r"nonspecific \1"),
    (r" may be due to", " possibly due to"),
    (r", consider| suggests?", " concerning for"),
    (r"^(Consider|Suspect)", "possible"),
    (r" - age undetermined", " of undetermined age"),
    (r", interpretation may be affected", ""),
    (r", (\w+ leads)", r" in the \1"),
    (r", (.*)", r" (\1)"),
    (r"PVC\(s\)", "PVCs"),
    (r"PAC\(s\)", "PACs"),
)

OPENINGS = (
    "{The|This} {ECG|12-lead ECG|tracing|electrocardiogram} {shows|demonstrates|reveals} ",
    "{Review|Analysis|Inspection} of the {ECG image|recording|waveforms} {identifies|indicates} ",
    "{Taking|Reading} the tracing together with its measurements, {we find|one sees} ",
)
RATE_CLAUSES = (
    " {at|with a heart rate of|with a ventricular rate of} {about|roughly|approximately} <rate> "
    "{bpm|beats per minute}.",
    ", and the {computed|measured|average} heart rate is <rate> bpm.",
    ", with RR intervals {averaging|of around} <rr> ms.",
)
EVIDENCE_CONNECTIVES = (
    ", {consistent with|suggesting|indicative of|in keeping with|pointing to|compatible with} ",
    ", {which|a pattern that|an appearance that} {suggests|supports|may reflect|is typical of} ",
    ", raising {the possibility of|concern for|suspicion of} ",
)
NEGATION_OPENINGS = (
    "There is no {evidence|sign|indication|convincing evidence} of ",
    "{The tracing|The recording|This study} {does not show|is without evidence of|argues against} ",
    "{Nothing here suggests|No features point to|Criteria are not met for|We see no sign of} ",
)
# The sampling weight of each finding in negation sentences. Unlisted findings have weight 1.
NEGATION_WEIGHTS = {
    "fibrillation": 14,
    "first_degree": 12,
    "second_degree": 4,
    "third_degree": 4,
    "flutter": 4,
    "lvh": 10,
    "rbbb": 6,
    "lbbb": 6,
    "long_qt": 6,
    "pvc": 5,
    "anterior_injury": 6,
    "inferior_infarct": 5,
    "wpw": 3,
}
NEGATION_CONNECTIVES = (
    ", {arguing against|with nothing to suggest|without evidence of|with no sign of} ",
    ", {which lowers|reducing|lessening} the {likelihood|probability|suspicion} of ",
)
# (section, findings that contradict the observation and that its sentence may negate, observation)
NORMAL_OBSERVATIONS = (
    (
        "rhythm",
        "first_degree second_degree third_degree short_pr wpw",
        "The PR interval {measures|is steady at|is within normal limits at} <pr> ms",
    ),
    (
        "rhythm",
        "long_qt short_qt",
        "The {QTc|corrected QT interval} {is acceptable at|comes to|is about} <qtc> ms",
    ),
    (
        "limb",
        "left_axis right_axis lafb lpfb lead_reversal",
        "{In lead I|Starting with lead I|In leads I and II}, the QRS is {upright|positive} and "
        "the {frontal|electrical} axis is {near|close to} <axis> degrees",
    ),
    (
        "limb",
        "lateral_ischemia lateral_infarct lateral_t",
        "Lead aVL {shows|displays|has} {an isoelectric|a level} ST segment and "
        "{a modest R wave|an R wave of <mv> mV|no significant Q wave}",
    ),
    (
        "inferior",
        "left_atrial right_atrial",
        "{In|Looking at} lead II, the P waves are {smooth|rounded|of normal height and duration}",
    ),
    (
        "inferior",
        "inferior_infarct inferior_ischemia inferior_injury inferior_t",
        "{Leads III and aVF|The inferior leads} {lack|are free of|do not exhibit} "
        "{pathological Q waves|ST elevation or depression|deep Q waves or T wave inversion}",
    ),
    (
        "septal",
        "rbbb lbbb ivcd incomplete_rbbb incomplete_lbbb",
        "{In V1|Moving to V1 and V2|Among the precordial leads}, the QRS "
        "{is narrow at|has the usual morphology and lasts|has a duration of} <qrs> ms",
    ),
    (
        "anterior",
        "anterior_infarct septal_infarct poor_progression early_transition",
        "R wave {progression|growth} {from V1 to V4|across the chest leads} is "
        "{orderly|preserved|appropriate}",
    ),
    (
        "anterior",
        "anterior_ischemia anterior_injury anterior_t diffuse_st pericarditis",
        "{Leads V2 to V4|The anterior leads|V3 and V4} {show|maintain|exhibit} "
        "{ST segments at baseline|upright T waves|no marked ST deviation}",
    ),
    (
        "lateral",
        "lvh lvh_strain low_chest_voltage low_voltage",
        "{In V5 and V6|Over the lateral wall|In the left precordial leads}, the "
        "{QRS amplitudes|voltages} {are ordinary|fall within the expected range}",
    ),
)
# (section, sentence that is valid for any ECG)
GENERIC_SENTENCES = (
    (
        "rhythm",
        "{Beat-to-beat|Automated|Computed} {measurements|values} {vary a little|differ slightly} "
        "between leads, {probably|most likely} because of <rare> {factors|influences|effects}.",
    ),
    (
        "limb",
        "{A lead-by-lead review|Closer inspection of each lead|A systematic survey} "
        "{adds detail on|helps to characterize} {conduction|depolarization} and repolarization.",
    ),
    (
        "limb",
        "Lead aVR {offers|gives} {little more|no further clue}, and {lacks|does not show} the ST "
        "elevation {seen in|associated with} {left main|multivessel} coronary disease.",
    ),
    (
        "inferior",
        "{Small|Minor|Subtle} {fluctuations|variations} of about <mv> mV in lead {II|III|aVF} "
        "{may be|could be|are probably} {positional|respiratory|technical} in origin.",
    ),
    (
        "septal",
        "The {contour|appearance|morphology} in {V1|V2} {can be|is sometimes} {shaped|altered} by "
        "<rare> {variation|conditions|changes} as well as by electrode placement.",
    ),
    (
        "anterior",
        "The T wave in {V2|V3|V4} {measures|has an amplitude of} <mv> mV, {a value|a figure} "
        "{best read|to be weighed} alongside {the neighboring leads|age, sex and body habitus}.",
    ),
    (
        "lateral",
        "{A|Some} <rare> {contribution|component|element} {cannot be excluded|is conceivable}, "
        "{although|though} a {single|resting|ten-second} {recording|strip} cannot settle this.",
    ),
    (
        "advice",
        "{Correlation with|Attention to} {symptoms|the clinical history|risk factors} and "
        "{medications|laboratory results|prior tracings} is {advised|recommended|essential}.",
    ),
    (
        "advice",
        "{If symptoms persist|Where clinically warranted|Should doubt remain}, "
        "{echocardiography|ambulatory monitoring|a repeat ECG|stress testing|a cardiology review} "
        "{would help to|may|could} {guide management|exclude structural heart disease}.",
    ),
    (
        "advice",
        "{Ischemia, infarction|Hypertrophy, conduction disease|Drug effects, electrolyte shifts} "
        "and <rare> causes {should be judged|are best assessed} in the patient's wider context.",
    ),
    (
        "advice",
        "{Serial|Follow-up|Earlier} {tracings|recordings} would {show|clarify|establish} whether "
        "{this picture|the pattern} is {stable|new|evolving} or merely <rare>.",
    ),
)
NON_ASCII_SENTENCES = (
    "The {intervals|amplitudes}—{read across all leads|averaged over the strip}—are reproducible.",
    "The {patient’s|subject’s} {build|posture} may {affect|influence} the amplitudes.",
    "Leads {V1–V3|V4–V6|V1–V6} were {compared|reviewed} beat by beat.",
    "Only deflections {≥ 0.1 mV|≥ 100 µV|above 50 µV} were {counted|taken as significant}.",
)
CONCLUSION_OPENINGS = (
    "{In summary|Overall|In conclusion|Taken together}, {this is|the findings amount to} ",
)
SEVERITY_SUMMARIES = (
    "{a normal|an essentially normal|an unremarkable|a reassuring} {ECG|tracing} {showing|with} ",
    "{a borderline|a borderline|a mildly atypical} {ECG|tracing} {showing|with|notable for} ",
    "{an abnormal|an abnormal|a clearly pathological} {ECG|tracing} {showing|with|marked by} ",
)

# The long tail of the word distribution: real words first, then every prefix + root + suffix.
RARE_WORDS = (
    "physiological autonomic metabolic anatomical vagal pharmacological pulmonary constitutional "
    "postural hemodynamic inflammatory thyroid adrenergic valvular hypertensive infiltrative "
    "congenital degenerative athletic iatrogenic renal circadian thoracic febrile perioperative"
)
PREFIXES = "peri para sub supra intra extra trans endo epi hyper hypo neuro micro pseudo post juxta"
ROOTS = (
    "cardi atri ventricul sept vascul my fibr vag nod arteri valvul thorac pleur isch metabol "
    "electr chron dromotr fascicul coron aort adren therm tens kinet"
)
SUFFIXES = "al ic ar ogenic opathic otropic oid otic ogenous oform otonic ostatic"
