"""Findings that persist across a subject's visits. The `catalog` module describes the format."""

CHRONIC_FINDINGS = """
paced 0.04 abnormal rhythm rhythm
{Ventricular pacing|Ventricular-paced rhythm|A-V sequential pacemaker|Demand pacing}
{a paced rhythm|ventricular pacing|an electronic pacemaker rhythm}
{Sharp spikes precede broad complexes|Pacing stimuli capture the ventricles consistently}

atrial_paced 0.01 abnormal rhythm rhythm
{Atrial pacing|Atrial-paced complexes}
{atrial pacing|an atrially paced rhythm}
{A pacing spike precedes each P wave|Atrial stimuli are followed by native conduction}

first_degree 0.08 borderline av rhythm
{1st degree A-V block|First degree A-V block|Prolonged PR interval}
{first degree AV block|first-degree AV block|first-degree atrioventricular block|AV nodal delay}
The PR interval {is prolonged at|stretches to|is long, at about} <pr> ms

short_pr 0.015 borderline av rhythm
Short PR interval
{a short PR interval|accelerated AV conduction}
The PR interval {is only|is brief at} <pr> ms

wpw 0.003 abnormal av rhythm
{Ventricular preexcitation|WPW pattern}
{ventricular pre-excitation|a Wolff-Parkinson-White pattern|an accessory pathway}
{A delta wave slurs the QRS upstroke|A slurred upstroke follows a PR interval of <pr> ms}

rbbb 0.075 abnormal bundle septal
{Right bundle branch block|Right bundle branch block|RBBB}
{right bundle branch block|complete right bundle branch block|RBBB}
{V1 shows an rsR' complex lasting <qrs> ms|A late R' in V1 pairs with a slurred S wave in V6}

lbbb 0.035 abnormal bundle lateral
{Left bundle branch block|Left bundle branch block|LBBB}
{left bundle branch block|complete left bundle branch block|LBBB}
{Broad, notched R waves appear in I and V6|The QRS widens to <qrs> ms with a deep S in V1}

incomplete_rbbb 0.025 borderline bundle septal
{Incomplete RBBB|Incomplete right bundle branch block}
{incomplete right bundle branch block|a mild right ventricular conduction delay}
{V1 has a small terminal r'|An rSr' complex of <qrs> ms is present in V1}

incomplete_lbbb 0.008 abnormal bundle lateral
{Incomplete LBBB|Incomplete left bundle branch block}
{incomplete left bundle branch block|a mild left ventricular conduction delay}
{Septal q waves are lost in V5 and V6|The lateral upstroke is slow, with a QRS of <qrs> ms}

ivcd 0.04 abnormal bundle septal
{IV conduction defect|Nonspecific intraventricular conduction delay}
{an intraventricular conduction delay|a nonspecific conduction defect|slowed ventricular activation}
The QRS {is widened to|lasts} <qrs> ms without a typical bundle branch morphology

rsr 0.02 normal bundle septal
{RSR' in V1, likely normal variant|RSR' in V1 or V2}
{a benign rSr' pattern|a normal variant of right ventricular activation}
{A narrow notched complex|A tiny secondary r wave} is {seen|visible} in V1

left_axis 0.11 borderline axis limb
{Left axis deviation|Left axis deviation|Leftward axis}
{left axis deviation|a leftward axis|a leftward shift of the frontal axis}
{The QRS is positive in I and negative in aVF|The frontal axis lies near <axis> degrees}

lafb 0.045 abnormal axis limb
{Left anterior fascicular block|Possible left anterior fascicular block|LAFB}
{left anterior fascicular block|left anterior hemiblock}
{There is a qR in aVL with rS complexes inferiorly|The axis swings to <axis> degrees}

right_axis 0.03 borderline axis limb
{Right axis deviation|Rightward axis}
{right axis deviation|a rightward axis}
{The QRS is negative in I and positive in aVF|The frontal axis lies near <axis> degrees}

lpfb 0.005 abnormal axis limb
{Left posterior fascicular block|LPFB}
{left posterior fascicular block|left posterior hemiblock}
{There is an rS in I with a qR in III|The axis swings to <axis> degrees}

lvh 0.07 abnormal voltage lateral
{Left ventricular hypertrophy|Possible left ventricular hypertrophy|LVH by voltage}
{left ventricular hypertrophy|LVH|increased left ventricular mass}
{Tall R waves in V5 accompany deep S waves in V1|The Sokolow-Lyon voltage criteria are met}

lvh_strain 0.03 abnormal voltage lateral
LVH with secondary repolarization abnormality
{left ventricular hypertrophy with strain|LVH with secondary ST-T changes}
{High|Large} lateral voltages {come with|are followed by} asymmetric T wave inversion

rvh 0.012 abnormal voltage septal
{Right ventricular hypertrophy|Consider right ventricular hypertrophy}
{right ventricular hypertrophy|RVH|right ventricular overload}
{The R wave dominates in V1|The R/S ratio in V1 exceeds one}

low_chest_voltage 0.09 borderline voltage anterior
{Low QRS voltages in precordial leads|Low voltage, precordial leads}
{low precordial voltage|low QRS voltages in the chest leads|attenuated precordial amplitudes}
The {chest|precordial} complexes {are small|stay under 1 mV|are diminutive}

low_limb_voltage 0.04 borderline voltage limb
{Low QRS voltages in limb leads|Low voltage, extremity leads}
{low limb lead voltage|low QRS voltages in the frontal plane}
The {limb|extremity} lead complexes {are small|stay under 0.5 mV}

low_voltage 0.025 borderline voltage limb
Generalized low QRS voltages
{generalized low voltage|globally reduced QRS amplitude}
{QRS amplitudes are reduced|The complexes are small} in {all twelve leads|both planes}

left_atrial 0.06 borderline atrial septal
{Possible left atrial abnormality|Probable left atrial enlargement|Left atrial enlargement}
{left atrial enlargement|a left atrial abnormality|P mitrale}
{The P wave in V1 ends in a deep negative phase|The P waves are broad and notched}

right_atrial 0.012 borderline atrial inferior
{Possible right atrial abnormality|Right atrial enlargement}
{right atrial enlargement|a right atrial abnormality|P pulmonale}
The P waves in {lead II|the inferior leads} are {tall|peaked}

inferior_infarct 0.1 abnormal - inferior
{Inferior infarct - age undetermined|Possible inferior infarct|Inferior infarct, old}
{an old inferior infarct|prior inferior myocardial infarction|inferior wall scarring}
{Pathological|Broad|Significant} Q waves {are present|persist} in {III and aVF|II, III and aVF}

anterior_infarct 0.06 abnormal anterior_q anterior
{Possible anterior infarct - age undetermined|Anterior infarct, old|Consider anterior infarct}
{an old anterior infarct|prior anterior myocardial infarction|anterior wall scarring}
{Q waves replace the R waves|R wave amplitude is lost} in {V3 and V4|V2 to V4}

septal_infarct 0.05 abnormal anterior_q septal
{Possible septal infarct - age undetermined|Anteroseptal infarct, old|Septal Q waves}
{an old septal infarct|prior anteroseptal myocardial infarction|septal scarring}
{QS complexes|Q waves} {occupy|are found in} {V1 and V2|V1 through V3}

poor_progression 0.06 borderline anterior_q anterior
{Poor R wave progression|Abnormal R-wave progression, late transition}
{poor R wave progression|a delayed precordial transition|clockwise rotation}
The R waves {fail to grow|remain small} {from V1 to V4|across the chest leads}

early_transition 0.025 normal anterior_q anterior
Abnormal R-wave progression, early transition
{an early precordial transition|counterclockwise rotation}
The R wave {already exceeds|overtakes} the S wave in V2

lateral_infarct 0.018 abnormal - lateral
{Lateral infarct - age undetermined|Possible lateral infarct}
{an old lateral infarct|prior lateral myocardial infarction}
{Pathological|Deep} Q waves {appear|persist} in {I and aVL|V5 and V6}

posterior_infarct 0.005 abnormal anterior_q septal
{Possible posterior infarct|Tall R in V2, consider posterior infarct}
{an old posterior infarct|posterior wall involvement}
{Tall, broad|Prominent} R waves with upright T waves appear in V1 and V2

early_repolarization 0.025 normal anterior_st anterior
{ST elevation, probable early repolarization|Early repolarization}
{early repolarization|benign J point elevation}
{The J point is notched and slightly raised|Mild concave ST elevation is seen} in V3 to V5
"""
