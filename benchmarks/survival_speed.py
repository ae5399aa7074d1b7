"""CPU time of the four-learner ensemble with 5-fold weights, beside the same fits in scikit-survival."""

import resource
import time

from survival_peers import harrell, michigan_split, peer_scores, without_cross_site

import wardlink

if __name__ == "__main__":
    study, train, test = michigan_split("nonlinear", seed=0, tested=2000)
    study = without_cross_site(study, ["cox", "svm", "boosting", "forest"])
    wardlink.simulate(study, train[:300], site_column="site")  # loads the compiled loops
    start = time.process_time()
    score = wardlink.simulate(study, train, site_column="site").model.predict(test).score
    ours = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Wardlink: {ours:.2f} s, peak {peak:.0f} MB, C {harrell(test.event, test.time, score):.3f}", flush=True)

    start = time.process_time()
    fold = train.id // 5 % 5
    for number in range(5):
        peer_scores(train[fold != number], train[fold == number], kernel=False)
    five_folds = time.process_time() - start
    score = peer_scores(train, test, kernel=False)["ensemble"]
    theirs = time.process_time() - start
    print(f"scikit-survival: {theirs:.1f} s, C {harrell(test.event, test.time, score):.3f}: {theirs / ours:.0f} times")
    print(f"without its final fit, which Wardlink does not need: {five_folds / ours:.0f} times")
