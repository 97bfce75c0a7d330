// Everything that the page says, as [English, Chinese].

const WORDS = {
  title: ["Text classifier", "文本分类"],
  otherLanguage: ["中文", "English"],
  about: ["{classes} classes, learnt from {rows} texts", "共 {classes} 个类别，由 {rows} 条文本训练而成"],
  accuracy: ["; {accuracy} right on texts kept from training", "；在未参与训练的文本上，准确率为 {accuracy}"],
  privacy: ["The server keeps neither your texts nor your files.", "服务器不会保存您的文本和文件。"],

  keyTitle: ["This server needs a key", "此服务需要访问密钥"],
  keyHelp: ["Ask whoever runs it. The key is forgotten when you close the page.", "请向管理员索取。关闭页面后，密钥即被清除。"],
  keySubmit: ["Continue", "继续"],

  textTitle: ["Try a text", "试一条文本"],
  textHint: ["Type or paste a text. The answer appears as you type.", "输入或粘贴文本，结果会随即显示。"],
  confidence: ["Confidence", "置信度"],
  deciding: ["Deciding words", "起决定作用的词语"],
  likeliest: ["Likeliest classes", "最可能的类别"],
  noLabel: ["No label", "无标签"],
  between: [", ", "、"],
  noReview: ["No review needed.", "无需复核。"],
  review: ["Please review: {reason}.", "请人工复核：{reason}。"],

  // The server's reasons for review.
  "empty text": ["the text is empty", "文本为空"],
  "unlike the training texts": ["it is unlike the training texts", "与训练文本差别较大"],
  "no label is likely enough": ["no label is likely enough", "没有哪个标签的可能性足够高"],
  "low confidence": ["the confidence is low", "置信度偏低"],
  "the target accuracy cannot be promised": ["this model cannot promise the target accuracy", "此模型无法保证目标准确率"],

  fileTitle: ["Label a spreadsheet", "批量标注表格"],
  drop: ["Drop a file here, or click to choose one", "将文件拖到这里，或点击选择文件"],
  fileKinds: ["Excel, CSV, JSON, Parquet, or one text a line", "支持 Excel、CSV、JSON、Parquet，或每行一条的纯文本"],
  sheet: ["Sheet", "工作表"],
  allSheets: ["All sheets", "全部工作表"],
  encoding: ["Encoding", "文件编码"],
  automatic: ["Automatic", "自动识别"],
  foundEncoding: ["Automatic ({name})", "自动识别（{name}）"],
  whichColumn: ["Which column holds the text? Tick several to join them.", "文本在哪一列？勾选多列则合并使用。"],
  unnamedColumn: ["Column {number}", "第 {number} 列"],
  format: ["Save as", "保存为"],
  run: ["Label and download", "标注并下载"],
  working: ["Working. A large file can take some minutes…", "正在处理，大文件可能需要几分钟……"],
  counts: [
    "Rows labelled: {rows}. To review: {review}. To spot-check: {spot}.",
    "已标注 {rows} 行，其中 {review} 行需要复核，另有 {spot} 行建议抽查。",
  ],
  next: [
    "Rows to review have TRUE under “review”, and are tinted in Excel; rows to spot-check have TRUE under “spot_check”. Put the right label under “corrected”, and the file can be used to train again.",
    "需要复核的行，review 列为 TRUE，在 Excel 中带有底色；建议抽查的行，spot_check 列为 TRUE。请在 corrected 列填入正确的类别，此文件即可用于重新训练。",
  ],
  labelled: ["labelled", "已标注"],
  download: ["Download again", "再次下载"],

  offline: ["The server does not answer. Check that it is still running.", "无法连接服务器，请确认它仍在运行。"],
  wrongKey: ["The key is wrong.", "密钥不正确。"],
  tooLarge: ["This is too large. Split it into smaller parts.", "内容过大，请拆分后再试。"],
  fileTooLarge: ["The file is over the limit of {limit} MB. Split it into smaller files.", "文件超过 {limit} MB 的上限，请拆分后再试。"],
  fileChanged: ["The file was changed or moved. Choose it again.", "文件已被修改或移动，请重新选择。"],
  unreadable: ["This could not be read.", "无法读取，请检查文件是否完整、格式是否正确。"],
  failed: ["Something went wrong on the server.", "服务器出错了。"],
  ask_sheet: ["Choose a sheet.", "请选择工作表。"],
  ask_encoding: ["The file's encoding is unclear. Choose one above.", "无法确定文件编码，请在上方选择。"],
  ask_text: ["The ticked column is missing from part of the file.", "文件的部分内容中没有所选的列。"],
};

export let language = navigator.language.startsWith("zh") ? "zh" : "en";

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
}

export function say(key, values = {}) {
  const wording = WORDS[key]?.[language === "zh" ? 1 : 0] ?? key;
  return wording.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(language));
}
