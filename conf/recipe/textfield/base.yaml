# @package _global_
paper: {learning_rate: 1e-4}
budget:
  source: that of the authors' code, YukangWang/TextField
  departures:
    crops: A crop holds a word's middle, not a drawn share of the text.
    network: The side branches are ours, with batch normalisation, which sees one crop at a time.
  architecture: {backbone: vgg16.tv_in1k, width: 256}
  stages:
    pretrain:
      datasets: [synthtext]
      pretraining: true
      steps: 800000
      batch: 1
      backbone_rate: 0.1
      # Crops of 0.1 to 1 of a 4:3 image's area, as the long side that this gives.
      augmentation: &crops {crop: 384, scale_of: long_side, scale: [443, 1402], aspect: 3, degrees: 0, quarter_turns: 0.4, near_text: 1, color: 0}
    train:
      datasets: ["${dataset.name}"]
      steps: 160000
      batch: 1
      backbone_rate: 0.1
      augmentation: *crops
    enlarge:
      datasets: ["${dataset.name}"]
      steps: 40000
      batch: 1
      rate: 0.1
      backbone_rate: 0.1
      augmentation: {crop: 768, scale_of: long_side, scale: [886, 2804], aspect: 3, degrees: 0, quarter_turns: 0.4, near_text: 1, color: 0}
