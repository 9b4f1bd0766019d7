import java.io.File
import java.nio.file.Files
import java.util.Locale

import scala.collection.mutable
import scala.io.Source
import scala.util.control.NonFatal

import org.apache.spark._
import org.apache.spark.rdd.{OrderedRDDFunctions, RDD, ShuffledRDD}
import org.apache.spark.storage.StorageLevel
import org.apache.spark.util.LongAccumulator

/** Reads the programs of cases.py, one a line, and prints Spark's answer to each. */
object Oracle {
  def main(args: Array[String]): Unit = {
    println(SPARK_VERSION)
    val (parallel, plain) = Source.stdin.getLines().map(_.split(" ").toList).toList.partition(_.head == "parallelism5")
    answer(plain, new SparkConf)
    answer(parallel.map(_.tail), new SparkConf().set("spark.default.parallelism", "5"))
  }

  def answer(programs: List[List[String]], conf: SparkConf): Unit = {
    val sc = new SparkContext("local[2]", "oracle", conf.set("spark.ui.enabled", "false").set("spark.log.level", "OFF")
      .set("spark.driver.host", "127.0.0.1").set("spark.shuffle.compress", "false").set("spark.broadcast.compress", "false"))
    sc.setCheckpointDir(Files.createTempDirectory("checkpoints").toString)
    try programs.foreach(program => println(new Machine(sc).run(program)))
    finally sc.stop()
  }
}

/** The functions that the words apply. A record is a number, or a pair that stands for ten times its key plus its value. */
object Functions {
  def num(x: Any): Long = x match {
    case n: Long => n
    case (k, v) => num(k) * 10 + num(v)
  }
  def split(x: Any): (Any, Any) = x match {
    case n: Long => (n / 10, n % 10)
    case (k, v) => (v, k)
  }
  def spread(n: Long): Seq[Long] = (0L until n.abs % 3).map(n + _)
  val add: (Any, Any) => Any = num(_) + num(_)
  def unless(poison: Option[Long], x: Any): Any = if (poison.contains(num(x))) throw new RuntimeException("poisoned") else x
  def rank(x: Any): Long = num(x) % 10 * 1000000000L + num(x) / 10
  def weigh(in: Iterator[Any]*): Iterator[(Any, Any)] = in.iterator.map(_.toList).map(xs => (xs.size.toLong, xs.map(num).sum))
  def by(key: Any => Long): Ordering[Any] = {
    case (a: Double, b: Double) => Ordering[Double].compare(a, b)
    case (a: String, b: String) => Ordering[String].compare(a, b)
    case (a, b) => key(a).compare(key(b))
  }
  val natural: Ordering[Any] = by(num)
  val byRank: Ordering[Any] = by(rank)
  val byRemainder: Ordering[Any] = Ordering.by(k => (num(k) % 3, num(k)))

  def show(x: Any, sorted: Boolean = false): String = x match {
    case d: Double => if (d.isNaN) "NaN" else if (d.isInfinite) (if (d > 0) "+Inf" else "-Inf") else "%.6f".formatLocal(Locale.ROOT, d)
    case s: String => "\"" + s.replace("\t", "\\t").replace("\n", "\\n") + "\""
    case None => "-"
    case Some(v) => show(v, sorted)
    case a: Array[_] => show(a.toList, sorted)
    case xs: Iterable[_] =>
      val shown = xs.iterator.map(show(_, sorted)).toList
      (if (sorted) shown.sorted else shown).mkString("[", " ", "]")
    case p: Product => p.productIterator.map(show(_, sorted)).mkString("(", " ", ")")
    case _ => x.toString
  }
}

case class Modulo(numPartitions: Int, offset: Int) extends Partitioner {
  require(numPartitions > 0)
  def getPartition(key: Any): Int = Math.floorMod(Functions.num(key), numPartitions.toLong).toInt + offset
}

case class Slot(index: Int, reads: Seq[Partition]) extends Partition

/** Partition i holds the parent's partitions that reads(i) lists. */
class Gathered(parent: RDD[Any], reads: Int => Seq[Int])
    extends RDD[Any](parent.context, Seq(new NarrowDependency(parent) { def getParents(i: Int): Seq[Int] = reads(i) })) {
  def getPartitions: Array[Partition] = parent.partitions.map(p => Slot(p.index, reads(p.index).map(parent.partitions(_))))
  def compute(slot: Partition, task: TaskContext): Iterator[Any] = slot.asInstanceOf[Slot].reads.iterator.flatMap(parent.iterator(_, task))
}

class Word(text: String) extends Serializable {
  val name: String = text.takeWhile(_ != '(')
  val args: List[String] = text.drop(name.length + 1).dropRight(1).split(",").toList.filter(_.nonEmpty)
  private val numeric = args.filter(_.matches("-?[0-9.]+"))
  def longs: List[Long] = numeric.map(_.toLong)
  def doubles: List[Double] = numeric.map(_.toDouble)
  def int: Int = longs.head.toInt
  def poison: Option[Long] = longs.headOption
  def has(flag: String): Boolean = args.contains(flag)
  def option(prefix: String): Option[Long] = args.find(_.matches(prefix + "-?[0-9]+")).map(_.drop(prefix.length).toLong)
  def partitions: Option[Int] = option("p").map(_.toInt)
  def partitioner: Option[Partitioner] = option("mod").map(n => Modulo(n.toInt, 0))
    .orElse(option("outside").map(n => Modulo(n.toInt, 1)))
    .orElse(option("hash").orElse(option("p")).map(n => new HashPartitioner(n.toInt)))
}

class Machine(sc: SparkContext) {
  import Functions._

  private type Pairs = RDD[(Any, Any)]
  private var stack = List.empty[RDD[Any]]
  private var computed = Option.empty[LongAccumulator]
  private var shape = ""

  def run(program: List[String]): String =
    try {
      val words = program.map(new Word(_))
      words.init.foreach { word =>
        val made = transform(word).asInstanceOf[RDD[Any]]
        stack ::= made
      }
      val result = finish(words.last)
      s"$shape\t$result${computed.fold("")(n => s" from ${n.value} partitions")}"
    } catch {
      case NonFatal(e) =>
        val cause = Iterator.iterate(e)(_.getCause).takeWhile(_ != null).toList.last
        cause match {
          case _: MatchError | _: ClassCastException | _: ArrayStoreException | _: java.io.NotSerializableException =>
            throw new Error(s"a mistake in this file, or in ${program.mkString(" ")}", e)
          case _ => s"fails\t${cause.getClass.getSimpleName}${if (s"$cause".toLowerCase.contains("empty collection")) ": empty" else ""}"
        }
    }

  private def pop(): RDD[Any] = {
    val top = stack.head
    stack = stack.tail
    top
  }
  private def pop(n: Int): List[RDD[Any]] = List.fill(n)(pop()).reverse
  private def pairs(): Pairs = pop().asInstanceOf[Pairs]
  private def pairs(n: Int): List[Pairs] = pop(n).map(_.asInstanceOf[Pairs])
  private def ordered(p: Pairs)(implicit order: Ordering[Any]): OrderedRDDFunctions[Any, Any, (Any, Any)] = RDD.rddToOrderedRDDFunctions(p)
  private def doubles(): RDD[Double] = pop().map { case real: Double => real; case x => num(x).toDouble }

  private def input(name: String): Seq[Any] =
    Files.readString(new File("testdata/inputs.txt").toPath).linesIterator.map(_.split(" ").toList).find(_.head == name).get.tail.map(_.toLong)

  // Where a word has no partitioner, Spark's overload without one is called, since that is what chooses the default.
  private def transform(w: Word): RDD[_] = w.name match {
    case "Empty" => sc.emptyRDD[Any]
    case "Parallelize" => sc.parallelize(input(w.args.head), w.partitions.getOrElse(sc.defaultParallelism))
    case "Range" => sc.range(w.longs(0), w.longs(1), w.option("step").getOrElse(1L), w.partitions.getOrElse(sc.defaultParallelism)).map(n => n: Any)
    case "TextFile" => sc.textFile(w.args.filter(_.contains("/")).mkString(","), w.partitions.getOrElse(sc.defaultMinPartitions))
    case "Define" if w.has("oneToOne") => new Gathered(pop(), Seq(_))
    case "Define" if w.has("narrow") => new Gathered(pop(), i => Seq(i, 0).distinct)
    case "Define" => new ShuffledRDD[Any, Any, Any](pairs(), w.partitioner.get)
    case "dup" => stack.head
    case "counted" =>
      val counter = sc.longAccumulator
      computed = Some(counter)
      pop().mapPartitions(in => { counter.add(1); in }, preservesPartitioning = true)

    case "Map" | "TryMap" => pop().map(x => (num(unless(w.poison, x)) * 3 + 1): Any)
    case "FlatMap" | "TryFlatMap" | "FlatMapSeq" => pop().flatMap[Any](x => spread(num(unless(w.poison, x))))
    case "Filter" | "TryFilter" => pop().filter(x => num(unless(w.poison, x)) % 3 != 0)
    case "MapToPair" | "TryMapToPair" => pop().map(x => split(unless(w.poison, x)))
    case "FlatMapToPair" => pop().flatMap(x => spread(num(x)).map(split))
    case "KeyBy" => pop().keyBy(x => (num(x) % 4): Any)
    case "MapPartitions" => pop().mapPartitionsWithIndex[Any]((i, in) => in.map(num).scanLeft(i.toLong)(_ + _))
    case "MapPartitionsToPair" =>
      pop().mapPartitionsWithIndex[(Any, Any)]((i, in) => in.map { case (k, v) => (k, num(v) + i); case n => (n, i.toLong) }, w.has("keep"))
    case "Glom" => pop().glom()
    case "Pipe" => pop().pipe(w.args)
    case "Keys" => pairs().keys
    case "Values" => pairs().values
    case "Pairs" | "AsPairs" => pop()
    case "MapValues" | "TryMapValues" => pairs().mapValues[Any](v => num(unless(w.poison, v)) * 3 + 1)
    case "MapValuesWithKey" => pairs().mapPartitions[(Any, Any)](_.map(p => (p._1, num(p))), preservesPartitioning = true)
    case "FlatMapValues" => pairs().flatMapValues[Any](v => spread(num(v)))
    case "Sizes" => pairs().mapValues[Any](_.asInstanceOf[Iterable[_]].size.toLong)
    case "Sums" => pairs().mapValues[Any] { case (a, b) => add(a, b) }
    case "Cache" => pop().cache()
    case "Persist" => pop().persist(StorageLevel.DISK_ONLY)
    case "Unpersist" => pop().unpersist()
    case "Checkpoint" => val r = pop(); r.checkpoint(); r
    case "LocalCheckpoint" => pop().localCheckpoint()
    case "computed" => val r = pop(); r.count(); r
    case "Reals" => pop().map[Any] { case 11L if w.args.nonEmpty => if (w.has("nan")) Double.NaN else Double.PositiveInfinity; case n => num(n) / 4.0 }
    case "SetName" => pop().setName("named")

    case "Coalesce" => pop().coalesce(w.int)
    case "Repartition" => pop().repartition(w.int)
    case "Union" => val List(a, b) = pop(2); a.union(b)
    case "Cartesian" => val List(a, b) = pop(2); a.cartesian(b)
    case "Zip" => val List(a, b) = pop(2); a.zip(b)
    case "ZipWithIndex" => pop().zipWithIndex()
    case "ZipWithUniqueID" => pop().zipWithUniqueId()
    case "ZipPartitions" => val List(a, b) = pop(2); a.zipPartitions(b, w.has("keep"))(weigh(_, _))
    case "ZipPartitions3" => val List(a, b, c) = pop(3); a.zipPartitions(b, c)(weigh(_, _, _))
    case "ZipPartitions4" => val List(a, b, c, d) = pop(4); a.zipPartitions(b, c, d)(weigh(_, _, _, _))
    case "Distinct" => val r = pop(); w.partitions.fold(r.distinct())(r.distinct(_))
    case "Intersection" => val List(a, b) = pop(2); w.partitions.fold(a.intersection(b))(a.intersection(b, _))
    case "Subtract" => val List(a, b) = pop(2); w.partitions.fold(a.subtract(b))(a.subtract(b, _))

    case "PartitionBy" => pairs().partitionBy(w.partitioner.get)
    case "RangePartitioner" =>
      implicit val order: Ordering[Any] = natural
      val p = pairs()
      p.partitionBy(new RangePartitioner(w.int, p, !w.has("desc")))
    case "GroupBy" => val r = pop(); val key = (x: Any) => (num(x) % 4): Any; w.partitioner.fold(r.groupBy(key))(r.groupBy(key, _))
    case "GroupByKey" => val p = pairs(); w.partitioner.fold(p.groupByKey())(p.groupByKey(_))
    case "ReduceByKey" => val p = pairs(); w.partitioner.fold(p.reduceByKey(add))(p.reduceByKey(_, add))
    case "FoldByKey" => val p = pairs(); w.partitioner.fold(p.foldByKey(0L)(add))(p.foldByKey(0L, _)(add))
    case "AggregateByKey" =>
      val (p, step) = (pairs(), (a: Any, v: Any) => add(a, num(v) * num(v)))
      w.partitioner.fold(p.aggregateByKey[Any](0L)(step, add))(p.aggregateByKey[Any](0L, _)(step, add))
    case "CombineByKey" =>
      val (p, create, step) = (pairs(), (v: Any) => add(v, 1000L), (a: Any, v: Any) => add(a, add(v, 1000L)))
      w.partitioner.fold(p.combineByKey[Any](create, step, add))(p.combineByKey[Any](create, step, add, _))
    case "CountApproxDistinctByKey" => val p = pairs(); w.partitioner.fold(p.countApproxDistinctByKey(0.01))(p.countApproxDistinctByKey(0.01, _))
    case "Join" => val List(a, b) = pairs(2); w.partitioner.fold(a.join(b))(a.join(b, _))
    case "LeftOuterJoin" => val List(a, b) = pairs(2); w.partitioner.fold(a.leftOuterJoin(b))(a.leftOuterJoin(b, _))
    case "RightOuterJoin" => val List(a, b) = pairs(2); w.partitioner.fold(a.rightOuterJoin(b))(a.rightOuterJoin(b, _))
    case "FullOuterJoin" => val List(a, b) = pairs(2); w.partitioner.fold(a.fullOuterJoin(b))(a.fullOuterJoin(b, _))
    case "SubtractByKey" => val List(a, b) = pairs(2); w.partitioner.fold(a.subtractByKey(b))(a.subtractByKey(b, _))
    case "Cogroup" => val List(a, b) = pairs(2); w.partitioner.fold(a.cogroup(b))(a.cogroup(b, _))
    case "Cogroup3" => val List(a, b, c) = pairs(3); a.cogroup(b, c)
    case "Cogroup4" => val List(a, b, c, d) = pairs(4); a.cogroup(b, c, d)

    case "SortBy" | "SortFunc" =>
      implicit val order: Ordering[Any] = byRank
      val r = pop()
      r.sortBy[Any](x => x, !w.has("desc"), w.partitions.getOrElse(r.getNumPartitions))
    case "SortByKey" | "SortByKeyFunc" =>
      val p = pairs()
      ordered(p)(if (w.name.endsWith("Func")) byRemainder else natural).sortByKey(!w.has("desc"), w.partitions.getOrElse(p.getNumPartitions))
    case "RepartitionAndSortWithinPartitions" | "RepartitionAndSortWithinPartitionsFunc" =>
      val order = if (w.name.endsWith("Func")) byRemainder else natural
      ordered(pairs())(if (w.has("desc")) order.reverse else order).repartitionAndSortWithinPartitions(w.partitioner.get)
    case "FilterByRange" => ordered(pairs())(natural).filterByRange(w.longs(0), w.longs(1))

    case "Sample" => pop().sample(w.has("replace"), w.doubles.head, 1)
    case "RandomSplit" => sc.union(pop().randomSplit(w.doubles.toArray, 1).toSeq)
    case "SampleByKey" | "SampleByKeyExact" =>
      val fractions = (-99L to 99L).map(k => (k: Any) -> w.doubles.head).toMap
      if (w.name == "SampleByKey") pairs().sampleByKey(w.has("replace"), fractions, 1) else pairs().sampleByKeyExact(w.has("replace"), fractions, 1)
  }

  private def finish(w: Word): String = if (w.name.head.isLower) view(w) else w.name match {
    case "Collect" => show(pop().collect())
    case "CollectPartition" => show(sc.runJob(pop(), (in: Iterator[Any]) => in.toList, Seq(w.int)).head)
    case "All" => show(pop().toLocalIterator.toList)
    case "Count" => show(pop().count())
    case "NumPartitions" => show(pop().getNumPartitions)
    case "First" => show(pop().first())
    case "IsCheckpointed" => show(pop().isCheckpointed)
    case "IsEmpty" => show(pop().isEmpty())
    case "Take" => show(pop().take(w.int))
    case "TakeOrdered" => show(pop().takeOrdered(w.int)(byRank))
    case "Top" => show(pop().top(w.int)(byRank))
    case "TakeSample" =>
      val r = pop()
      val sample = r.takeSample(w.has("replace"), w.int, 1).toList
      show((sample.size, isSubset(sample, r.collect().toList, w)))
    case "Min" => show(pop().min()(natural))
    case "Max" => show(pop().max()(natural))
    case "Reduce" => show(pop().reduce(add))
    case "TreeReduce" => show(pop().treeReduce(add, w.option("depth").fold(2)(_.toInt)))
    case "Fold" => show(pop().fold(w.longs.head)(add))
    case "Aggregate" => show(pop().aggregate[Any](0L)((a, x) => add(a, num(x) * num(x)), add))
    case "TreeAggregate" => show(pop().treeAggregate[Any](0L)((a, x) => add(a, num(x) * num(x)), add, w.option("depth").fold(2)(_.toInt)))
    case "CountByValue" => show(pop().countByValue(), sorted = true)
    case "CountByKey" => show(pairs().countByKey(), sorted = true)
    case "CountApproxDistinct" => show((pop().countApproxDistinct(0.005) + w.int / 2) / w.int * w.int)
    case "Lookup" => show(pairs().lookup(w.longs.head), sorted = true)
    case "CollectAsMap" => show(pairs().collectAsMap(), sorted = true)
    case "Foreach" | "TryForeach" =>
      val (sum, factor) = (sc.longAccumulator, sc.broadcast(3L))
      pop().foreach(x => sum.add(factor.value * num(unless(w.poison, x))))
      show(sum.value)
    case "ForeachPartition" =>
      val sum = sc.longAccumulator
      pop().foreachPartition(in => sum.add(1000000 + in.map(num).sum))
      show(sum.value)
    case "Sum" => show(doubles().sum().toLong)
    case "Stats" => val s = doubles().stats(); show((s.count, s.mean, s.min, s.max, s.variance, s.stdev, s.sampleVariance, s.sampleStdev))
    case "Histogram" => show(doubles().histogram(w.int))
    case "HistogramOver" => show(doubles().histogram(w.doubles.toArray))
    case "SaveAsTextFile" =>
      val (r, dir) = (pop(), Files.createTempDirectory("saved").resolve("out").toFile)
      for (_ <- 0 to w.args.size) r.saveAsTextFile(dir.getPath)
      show(dir.listFiles.filterNot(_.isHidden).map(file => (file.getName, Files.readString(file.toPath))), sorted = true)
  }

  private def isSubset(part: List[Any], whole: List[Any], w: Word): Boolean = (if (w.has("replace")) part.distinct else part).diff(whole).isEmpty

  private def view(w: Word): String = {
    val r = pop()
    val partitioner = r.partitioner.fold("none") { case _: HashPartitioner => "hash"; case _: Modulo => "custom"; case _ => "range" }
    shape = s"partitions=${r.getNumPartitions} partitioner=$partitioner shuffles=${shuffles(r, mutable.Set())}"
    val parts = sc.runJob(r, (in: Iterator[Any]) => in.toList).toList
    def keys(records: List[Any]) = show(records.map(_.asInstanceOf[(Any, Any)]._1))
    w.name match {
      case "partitions" => show(parts)
      case "placement" => parts.map(show(_, sorted = true)).mkString(" ")
      case "sortedRuns" => parts.map(part => keys(part) + show(part, sorted = true)).mkString(" ")
      case "order" => show(parts.flatten)
      case "keyOrder" => keys(parts.flatten) + show(parts.flatten, sorted = true)
      case "bag" => show(parts.flatten, sorted = true)
      case "subset" => show(isSubset(parts.flatten, pop().collect().toList, w))
      case "shape" => "-"
    }
  }

  private def shuffles(r: RDD[_], seen: mutable.Set[Int]): Int =
    if (!seen.add(r.id)) 0
    else r.dependencies.map(d => shuffles(d.rdd, seen) + (if (d.isInstanceOf[ShuffleDependency[_, _, _]]) 1 else 0)).sum
}
