"""Where the policy that `[imitation]` pulls toward comes from: a teacher, or a dataset."""
