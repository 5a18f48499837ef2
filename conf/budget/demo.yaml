# A first run: quick, with far fewer crops.
defaults: [quick, _self_]
name: demo
schedule:
  crops: 2400
