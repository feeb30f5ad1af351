"""Whether a source is behaving as it usually does.

    readings -> samples -> detectors -> a tail for each statistic -> one score -> one alarm

A detector turns samples into statistics, and holds no threshold. A tail says how extreme a
statistic is beside its own past. The monitor combines those into a score, and the alarm decides
when an incident opens and ends.
"""
