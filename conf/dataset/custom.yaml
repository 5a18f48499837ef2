name: custom
long_side: {quick: null, full: null} # follows the height of the text
path: null # the folder of images
labels: null # a file, a folder or a zip, if the labels do not lie among the images
