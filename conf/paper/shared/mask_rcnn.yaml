defaults: [two_stage@_here_, _self_]
anchor_sides: [[16], [32], [64], [128], [256]]
anchor_ratios: [0.2, 0.5, 1, 2, 5]
nms: box
masks: ${per_budget.${budget.name}.masks}
