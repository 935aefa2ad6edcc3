"""What the segmenter, the anomaly detector and search share: a recording, described excerpt by excerpt."""
