"""Each model's principle, and where it comes from."""

from typing import NamedTuple

from fenlei.messages.message import Message


class Principle(NamedTuple):
    summary: Message
    text: Message
    source: str


PRINCIPLES = {
    "auto": Principle(
        Message("tries several, and keeps the best or a blend (the default)"),
        Message(
            "Tries several models on rows held out from the training data, drops the weak ones "
            "early, and keeps the best one or a weighted sum of their scores."
        ),
        "Wolpert (1992), Stacked generalization.",
    ),
    "cascade": Principle(
        Message("`auto`, and a fine-tuned encoder for the texts that it is least sure of"),
        Message(
            "A light model answers every text. Those that it is least sure of go on to a "
            "pretrained encoder that was fine-tuned on these rows, and get a blend of the two."
        ),
        "Viola and Jones (2001), Rapid object detection using a boosted cascade of simple "
        "features.",
    ),
    "linear": Principle(
        Message("one weight for each feature and class"),
        Message(
            "Gives each n-gram a weight for each class, and scores a text by the sum over its "
            "n-grams. The weights are fitted to part each class from the rest, with a penalty "
            "that keeps them small."
        ),
        "Joachims (1998), Text categorization with support vector machines.",
    ),
    "bayes": Principle(
        Message("naive Bayes"),
        Message(
            "Counts how often each feature occurs in each class. It treats a text's features as "
            "independent, and picks the class under which they are most probable."
        ),
        "McCallum and Nigam (1998), A comparison of event models for naive Bayes text "
        "classification.",
    ),
    "knn": Principle(
        Message("cosine nearest neighbours"),
        Message(
            "Keeps the training rows as vectors. It finds those nearest to a new text by cosine "
            "similarity, and lets them vote."
        ),
        "Cover and Hart (1967), Nearest neighbor pattern classification.",
    ),
    "tree": Principle(
        Message("one decision tree"),
        Message(
            "Splits the rows again and again on the feature that best parts the classes. A text "
            "follows the splits down to a leaf and takes that leaf's class."
        ),
        "Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.",
    ),
    "forest": Principle(
        Message("a random forest"),
        Message(
            "Grows many decision trees, each on a resample of the rows and with a random choice "
            "of features at each split, and averages their votes."
        ),
        "Breiman (2001), Random forests.",
    ),
    "fasttext": Principle(
        Message("mean n-gram embedding into a softmax"),
        Message(
            "Learns a short vector for each token and n-gram. A text is the mean of its vectors, "
            "which a linear layer turns into class scores."
        ),
        "Joulin, Grave, Bojanowski and Mikolov (2016), Bag of tricks for efficient text "
        "classification.",
    ),
    "mlp": Principle(
        Message("dense layers over a bag of words"),
        Message(
            "Passes a bag of words through dense ReLU layers, which can learn how words act "
            "together. Word order is not used."
        ),
        "Rumelhart, Hinton and Williams (1986), Learning representations by back-propagating "
        "errors.",
    ),
    "textcnn": Principle(
        Message("convolutions over token embeddings"),
        Message(
            "Slides filters over the token embeddings, so that each filter finds a short phrase. "
            "Pooling keeps each filter's strongest match, wherever it is in the text."
        ),
        "Kim (2014), Convolutional neural networks for sentence classification.",
    ),
    "textrnn": Principle(
        Message("a bidirectional LSTM"),
        Message(
            "Reads the tokens forwards and backwards with an LSTM, whose gates carry context "
            "along. The last states, or all states weighted by attention, stand for the text."
        ),
        "Hochreiter and Schmidhuber (1997), Long short-term memory.",
    ),
    "textrcnn": Principle(
        Message("LSTM states and embeddings, max-pooled"),
        Message(
            "Joins each token's embedding with its left and right context from a bidirectional "
            "LSTM, and keeps the strongest value of each dimension over the text."
        ),
        "Lai, Xu, Liu and Zhao (2015), Recurrent convolutional neural networks for text "
        "classification.",
    ),
    "dpcnn": Principle(
        Message("a deep pyramid of convolutions"),
        Message(
            "Embeds short regions of the text, then applies residual convolution blocks that each"
            " halve its length, so that deeper layers see ever more of it at little cost."
        ),
        "Johnson and Zhang (2017), Deep pyramid convolutional neural networks for text "
        "categorization.",
    ),
    "embedding": Principle(
        Message("a frozen encoder under a linear head"),
        Message(
            "A pretrained encoder, left unchanged, turns each text into the mean of its token "
            "vectors. Only a linear classifier over those is trained."
        ),
        "Reimers and Gurevych (2019), Sentence-BERT.",
    ),
    "bert": Principle(
        Message("a pretrained encoder, fine-tuned whole"),
        Message(
            "Starts from a Transformer encoder that was pretrained on unlabelled text, adds an "
            "output layer, and trains the whole of it on these rows."
        ),
        "Devlin, Chang, Lee and Toutanova (2019), BERT: pre-training of deep bidirectional "
        "Transformers for language understanding.",
    ),
}
