"""Findings that vary between a subject's visits. The `catalog` module describes the format."""

RHYTHMS = """
sinus 0.57 normal rhythm rhythm
{Sinus rhythm|Sinus rhythm|Sinus rhythm|Sinus rhythm|Normal sinus rhythm}
{sinus rhythm|a sinus rhythm|normal sinus rhythm|a regular sinus mechanism}
{An upright|A uniform} P wave {precedes|leads into} {each|every} {QRS complex|beat}

bradycardia 0.115 normal rhythm rhythm
Sinus bradycardia
{sinus bradycardia|sinus bradycardia|a slow sinus rhythm|a bradycardic sinus mechanism}
{The RR intervals are long but even|Normal P waves arrive at a slow pace|The cycles are long}

tachycardia 0.125 normal rhythm rhythm
Sinus tachycardia
{sinus tachycardia|sinus tachycardia|a rapid sinus rhythm|an accelerated sinus mechanism}
{The RR intervals are short and even|Normal P waves arrive at a fast pace|Diastole is brief}

sinus_arrhythmia 0.03 normal rhythm rhythm
{Sinus arrhythmia|Sinus rhythm with sinus arrhythmia}
{sinus arrhythmia|a sinus rhythm with respiratory variation|phasic sinus arrhythmia}
{The cycle length waxes and wanes|The RR intervals drift while the P waves keep their shape}

fibrillation 0.065 abnormal rhythm rhythm
{Atrial fibrillation|Atrial fibrillation|Probable atrial fibrillation}
{atrial fibrillation|atrial fibrillation (AF)|rate-controlled atrial fibrillation}
{The RR intervals are irregularly irregular|Discrete P waves are absent|The baseline is chaotic}

rapid_fibrillation 0.025 abnormal rhythm rhythm
Atrial fibrillation with {rapid ventricular response|uncontrolled ventricular response}
{atrial fibrillation with a rapid ventricular response|fast atrial fibrillation|AF with RVR}
{The complexes are fast and erratic|Fibrillatory waves lie between rapid, uneven beats}

flutter 0.014 abnormal rhythm rhythm
{Atrial flutter|Atrial flutter with variable A-V block|Possible atrial flutter}
{atrial flutter|typical atrial flutter|a macro-reentrant atrial rhythm}
{Sawtooth waves fill the inferior baseline|Regular F waves outnumber the QRS complexes}

ectopic_atrial 0.012 borderline rhythm rhythm
{Ectopic atrial rhythm|Possible ectopic atrial rhythm}
{an ectopic atrial rhythm|a low atrial rhythm|a non-sinus atrial rhythm}
{The P waves are inverted inferiorly|The P wave axis is unusual}

junctional 0.008 abnormal rhythm rhythm
{Junctional rhythm|Probable junctional rhythm}
{a junctional rhythm|a junctional escape rhythm|a rhythm arising near the AV node}
{Regular complexes appear without preceding P waves|Retrograde P waves trail the QRS}

svt 0.006 abnormal rhythm rhythm
{Supraventricular tachycardia|Probable supraventricular tachycardia}
{supraventricular tachycardia|a re-entrant supraventricular tachycardia|SVT}
{The complexes are very fast and regular|P waves are buried in the preceding T waves}

third_degree 0.012 abnormal rhythm rhythm
{Third degree AV block|Third degree A-V block|A-V dissociation with complete heart block}
{third degree AV block|third-degree AV block|complete heart block}
{P waves march through independently of the QRS|The atria and ventricles beat separately}
"""

TRANSIENT_FINDINGS = """
second_degree 0.005 abnormal av rhythm
{2nd degree A-V block|Second degree A-V block, Mobitz I|2nd degree A-V block, Mobitz II}
{second degree AV block|second-degree AV block|intermittent failure of AV conduction}
{Some P waves are not conducted|Beats come in groups separated by a dropped QRS}

pvc 0.07 borderline ventricular_ectopy rhythm
{PVC(s)|Ventricular premature complex|Premature ventricular contractions|Multifocal PVCs}
{premature ventricular contractions|PVCs|ventricular ectopy|ventricular extrasystoles}
{Early, broad beats interrupt the rhythm|A bizarre early complex has a compensatory pause}

bigeminy 0.006 abnormal ventricular_ectopy rhythm
{Ventricular bigeminy|Bigeminal PVCs}
{ventricular bigeminy|PVCs in a bigeminal pattern}
{Every second beat is early and wide|Short and long cycles alternate}

pac 0.055 borderline - rhythm
{PAC(s)|Atrial premature complex|Supraventricular extrasystoles}
{premature atrial contractions|PACs|atrial ectopy|supraventricular ectopic beats}
{Occasional beats arrive early with an altered P wave|A few RR intervals are abruptly short}

long_qt 0.08 borderline qt rhythm
{Prolonged QT interval|Prolonged QT interval|Borderline prolonged QT interval}
{QT prolongation|a prolonged QT interval|delayed ventricular repolarization|a long QTc}
The {QTc|corrected QT interval} {reaches|extends to|is lengthened at} <qtc> ms

short_qt 0.004 borderline qt rhythm
Short QT interval
{a short QT interval|abbreviated repolarization}
The {QTc|corrected QT interval} is only <qtc> ms

inferior_t 0.07 borderline inferior_st inferior
{Inferior T wave changes are nonspecific|Borderline T abnormalities, inferior leads}
{nonspecific inferior T wave changes|a minor inferior repolarization abnormality}
The T waves are {flat|shallowly inverted|low} in {leads III and aVF|II, III and aVF}

lateral_t 0.06 borderline lateral_st lateral
{Lateral T wave changes are nonspecific|Nonspecific T abnormalities, lateral leads}
{nonspecific lateral T wave changes|a minor lateral repolarization abnormality}
The T waves are {flat|shallowly inverted|low} in {V5 and V6|I, aVL and V6}

anterior_t 0.05 borderline anterior_st anterior
{Anterior|Septal|Anteroseptal} T wave changes are nonspecific
{nonspecific anterior T wave changes|an anteroseptal repolarization abnormality}
The T waves are {flat|biphasic|inverted} in {V2 and V3|V1 through V3|V3 and V4}

diffuse_st 0.07 borderline anterior_st lateral
{Extensive ST-T changes are nonspecific|Nonspecific repolarization abnormality, diffuse leads}
{widespread nonspecific ST-T changes|diffuse repolarization abnormalities|extensive ST-T changes}
{ST sagging|T wave flattening} {recurs in most leads|spans several territories}

lateral_ischemia 0.05 abnormal lateral_st lateral
{Lateral|Anterolateral} ST-T changes may be due to myocardial ischemia
{lateral ischemia|lateral wall ischemia|ischemic ST-T changes laterally}
{Horizontal|Downsloping} ST depression of <mv> mV {appears|is seen} in {V5 and V6|V4 to V6}

inferior_ischemia 0.03 abnormal inferior_st inferior
{Inferior ST-T changes may be due to myocardial ischemia|Abnormal T, consider inferior ischemia}
{inferior ischemia|inferior wall ischemia|ischemic ST-T changes inferiorly}
Leads II, III and aVF {show|display} {ST depression|symmetric T wave inversion} of <mv> mV

anterior_ischemia 0.025 abnormal anterior_st anterior
{Anterior T wave changes may be due to myocardial ischemia|Anterior ST-T changes suggest ischemia}
{anterior ischemia|ischemia in the LAD territory|anterior wall ischemia}
{Deep|Symmetric} T wave inversion {runs from V2 to V4|is present in V2 and V3}

anterior_injury 0.008 abnormal anterior_st anterior
{Anterior ST elevation, consider acute infarct|ST elevation suggests anterior injury}
{acute anterior injury|an anterior STEMI|acute anterior myocardial infarction}
{Convex|Coved} ST elevation of <mv> mV {involves|is seen in} V2 to V4

inferior_injury 0.006 abnormal inferior_st inferior
{Inferior ST elevation, consider acute infarct|ST elevation suggests inferior injury}
{acute inferior injury|an inferior STEMI|acute inferior myocardial infarction}
The ST segment {rises|is elevated} in III and aVF with reciprocal depression in aVL

pericarditis 0.004 abnormal anterior_st lateral
{Diffuse ST elevation, consider pericarditis|ST elevation suggests acute pericarditis}
{pericarditis|acute pericardial inflammation}
{Concave|Saddle-shaped} ST elevation is widespread, with PR depression

peaked_t 0.008 borderline anterior_st anterior
{Tall T waves, consider hyperkalemia|Tall T waves, consider metabolic abnormality}
{hyperkalemia|an electrolyte disturbance}
The precordial T waves are {tall and tented|narrow and peaked}

artifact 0.025 normal - rhythm
{Baseline wander|Artifact in limb leads|Poor quality data, interpretation may be affected}
{baseline artifact|motion artifact|imperfect electrode contact}
{The baseline drifts|Noise obscures the signal} in {several leads|part of the recording}

lead_reversal 0.005 borderline - limb
{Suspect arm lead reversal|Possible limb lead reversal}
{limb lead reversal|misplaced arm electrodes}
Lead I is {entirely inverted|negative} while aVR is upright
"""
