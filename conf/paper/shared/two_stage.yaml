# The same for every two-stage method, unless its own file says otherwise. See docs/two_stage.md.
thresholds: [0.1, 0.15, 0.2, 0.25, 0.3]
anchor_sides: [[16, 32, 64, 128, 256]]
rpn_weight: 4
rois: ${per_budget.${budget.name}.rois}
proposals: ${per_budget.${budget.name}.proposals}
